"""Linear layers as 8-bit products with fixed scales, so that batching changes no result."""

import copy
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

# Headroom over the largest activation seen in calibration.
_MARGIN = 1.1
# Only signed weights reach the VNNI and AMX kernels. Without those, two products are summed in 16 bits,
# which 2 × 255 × 64 does not overflow.
_LARGEST_CODE = 64


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(
        _: Any, rows: Tensor, codes: Tensor, steps: Tensor, bias: Tensor, step: float, zero: int
    ) -> Tensor:
        rounded = (rows / step).round().clamp(-zero, 255 - zero)
        return rounded @ codes.float() * (step * steps) + bias

    @staticmethod
    def symbolic(graph: Any, rows: Any, codes: Any, steps: Any, bias: Any, step: float, zero: int) -> Any:
        scale = graph.op("Constant", value_t=torch.tensor(step))
        middles = torch.tensor(zero, dtype=torch.uint8), torch.tensor(0, dtype=torch.int8)
        zeros = [graph.op("Constant", value_t=middle) for middle in middles]
        rounded = graph.op("QuantizeLinear", rows, scale, zeros[0])
        product = graph.op("com.microsoft::MatMulIntegerToFloat", rounded, codes, scale, steps, *zeros, bias)
        return product.setType(rows.type().with_sizes([None] * rows.type().dim()))


class _QuantisedLinear(nn.Module):
    """Whisper has a few very large channels, so each channel's range is shared out between the input and
    the weights (SmoothQuant, Xiao et al. 2023).
    """

    smoothing: Tensor
    codes: Tensor
    steps: Tensor
    bias: Tensor

    def __init__(self, layer: nn.Linear, low: Tensor, high: Tensor) -> None:
        super().__init__()
        weight, reach = layer.weight.detach().T, torch.maximum(-low, high)
        smoothing = (weight.abs().amax(1).clamp(min=1e-4) / reach.clamp(min=1e-3 * reach.max())).sqrt()
        least, most = min(float((low * smoothing).min()), 0), float((high * smoothing).max())
        self.step = (most - least) / 255
        self.zero = round(-least / self.step)
        weight = weight / smoothing[:, None]
        steps = weight.abs().amax(0).clamp(min=1e-8) / _LARGEST_CODE
        self.register_buffer("smoothing", smoothing)
        self.register_buffer("codes", (weight / steps).round().to(torch.int8).contiguous())
        self.register_buffer("steps", steps)
        self.register_buffer("bias", layer.bias.detach())

    def forward(self, rows: Tensor) -> Tensor:
        return _Product.apply(rows * self.smoothing, self.codes, self.steps, self.bias, self.step, self.zero)


@torch.no_grad()
def quantised[Network: nn.Module](
    network: Network, calibration: Iterable[Sequence[Tensor]], spare: Collection[str] = ()
) -> Network:
    """A copy whose linear layers, but for those named in `spare`, cover what they meet in these calls."""
    network = copy.deepcopy(network).eval()
    layers = {
        m: name for name, m in network.named_modules() if isinstance(m, nn.Linear) and name not in spare
    }
    extremes: dict[nn.Module, list[Tensor]] = {layer: [] for layer in layers}
    for layer in layers:
        layer.register_forward_pre_hook(lambda m, x: extremes[m].extend(x[0].flatten(0, -2).aminmax(dim=0)))
    for inputs in calibration:
        network(*inputs)
    for layer, name in layers.items():
        low, high = torch.stack(extremes[layer]).mul(_MARGIN).aminmax(dim=0)
        network.set_submodule(name, _QuantisedLinear(layer, low, high))
    return network
