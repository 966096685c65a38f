"""Torch networks to a bundle's files: ONNX for the CPU, and the same weights as arrays for CUDA."""

import io
import warnings
from collections.abc import Sequence

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from ...core.arrays import Array
from ...core.mel import FRAMES_PER_HOP, MEL_BANDS
from ...models.bundle.format import pack
from ...models.fusion.gnn import EmotionNetwork
from .released_encoder import Encoder

# Headroom over the largest activation seen in calibration.
_MARGIN = 1.1


class _Stepper(torch.nn.Module):
    def __init__(self, network: Encoder | EmotionNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return self.network.step(*inputs)


def gnn_files(network: EmotionNetwork, inputs: int) -> dict[str, bytes]:
    """The GNN, whose rows are `inputs` wide. Its weights are rounded to the half precision that is stored."""
    state = torch.zeros(len(network.vertices), 1, network.shape.width)
    weights = _half_precision(network)
    graph = _trace(network, (torch.zeros(3, inputs), state), varying=1)
    return {"gnn.onnx": graph.SerializeToString(), "gnn.safetensors": weights}


def encoder_files(encoder: Encoder, calibration: Sequence[Array] | None) -> dict[str, bytes]:
    """The encoder. Given the mel (hops, frames, bands) of some runs of speech, it is quantised to 8 bits."""
    source, encoder = encoder, Encoder(encoder.shape)
    encoder.load_state_dict(source.state_dict(), strict=False)
    weights = _half_precision(encoder)
    state = [torch.zeros(shape) for shape in encoder.shape.state_shapes]
    graph = _trace(encoder, (torch.zeros(3 * FRAMES_PER_HOP, MEL_BANDS), torch.arange(3), *state), varying=2)
    if calibration is not None:
        _quantise(graph, encoder, _input_ranges(encoder, calibration, state))
    return {"encoder.onnx": graph.SerializeToString(), "encoder.safetensors": weights}


def _half_precision(network: torch.nn.Module) -> bytes:
    weights = {name: value.cpu().half() for name, value in network.state_dict().items()}
    network.cpu().load_state_dict(weights)
    return pack({name: value.numpy() for name, value in weights.items()})


def _trace(
    network: Encoder | EmotionNetwork, inputs: tuple[torch.Tensor, ...], varying: int
) -> onnx.ModelProto:
    names = [f"input{index}" for index in range(len(inputs))]
    buffer = io.BytesIO()
    # The tracing exporter keeps a GRU as one operator with a free length, and takes well under a second.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            _Stepper(network).eval(),
            inputs,
            buffer,  # type: ignore[arg-type]
            input_names=names,
            dynamic_axes={name: {0: f"{name}_length"} for name in names[:varying]},
            opset_version=20,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


@torch.no_grad()
def _input_ranges(
    encoder: Encoder, calibration: Sequence[Array], state: list[torch.Tensor]
) -> dict[torch.nn.Module, Array]:
    """Each linear layer's smallest and largest input, channel by channel."""
    seen: dict[torch.nn.Module, list[torch.Tensor]] = {}

    def record(layer: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        seen.setdefault(layer, []).extend(inputs[0].flatten(0, -2).aminmax(dim=0))

    layers = [layer for layer in encoder.modules() if isinstance(layer, torch.nn.Linear)]
    hooks = [layer.register_forward_pre_hook(record) for layer in layers if layer is not encoder.voice_out]
    for mel in calibration:
        encoder.step(torch.from_numpy(mel).flatten(0, 1), torch.arange(len(mel)), *state)
    for hook in hooks:
        hook.remove()
    return {layer: torch.stack(torch.stack(rows).aminmax(dim=0)).numpy() for layer, rows in seen.items()}


def _quantise(model: onnx.ModelProto, encoder: Encoder, ranges: dict[torch.nn.Module, Array]) -> None:
    """Replace each linear layer by an 8-bit product with fixed scales, so that batching changes no result.

    Whisper has a few very large channels. Each channel's range is therefore shared out between the input and
    the weights (SmoothQuant, Xiao et al. 2023). Both are unsigned, which cannot overflow on AVX2.
    """
    graph = model.graph
    by_bias = {f"network.{name}.bias": layer for name, layer in encoder.named_modules() if layer in ranges}
    producers = {node.output[0]: node for node in graph.node}
    replaced: dict[str, list[onnx.NodeProto]] = {}
    for node in graph.node:
        bias = next((name for name in node.input if name in by_bias), None)
        if node.op_type != "Add" or bias is None:
            continue
        product = producers[next(name for name in node.input if name != bias)]
        low, high = ranges[by_bias[bias]] * _MARGIN
        weight = by_bias[bias].get_parameter("weight").detach().numpy().T
        reach = np.maximum(np.maximum(-low, high), 1e-3 * high.max())
        smooth = np.sqrt(np.maximum(np.abs(weight).max(1), 1e-4) / reach)
        least, most = min((low * smooth).min(), 0), (high * smooth).max()
        step = (most - least) / 255
        weight = weight / smooth[:, None]
        weight_step = np.maximum(np.abs(weight).max(0), 1e-8) / 127
        constants = {
            "smooth": smooth.astype(np.float32),
            "weight": (np.round(weight / weight_step) + 128).astype(np.uint8),
            "step": np.array(step, np.float32),
            "weight_step": weight_step.astype(np.float32),
            "zero": np.array(round(-least / step), np.uint8),
            "weight_zero": np.array(128, np.uint8),
        }
        name = {key: f"{bias}.{key}" for key in (*constants, "smoothed", "codes")}
        graph.initializer.extend(
            numpy_helper.from_array(value, name[key]) for key, value in constants.items()
        )
        operands = [name[key] for key in ("codes", "weight", "step", "weight_step", "zero", "weight_zero")]
        replaced[product.output[0]] = []
        replaced[node.output[0]] = [
            helper.make_node("Mul", [product.input[0], name["smooth"]], [name["smoothed"]]),
            helper.make_node(
                "QuantizeLinear", [name["smoothed"], name["step"], name["zero"]], [name["codes"]]
            ),
            helper.make_node("MatMulIntegerToFloat", [*operands, bias], node.output, domain="com.microsoft"),
        ]
    nodes = [new for node in graph.node for new in replaced.get(node.output[0], [node])]
    used = {name for node in nodes for name in node.input}
    kept = [constant for constant in graph.initializer if constant.name in used]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, kept))
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
