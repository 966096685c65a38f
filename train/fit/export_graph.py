"""A torch network to the ONNX file that the CPU runs, and from which CUDA reads the same weights."""

import copy
import io
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from ...models.backends.onnx_weights import HALF

# These belong to an 8-bit layer, and span more than half precision holds.
_EXACT = (".steps", ".smoothing")


def export_graph(
    network: torch.nn.Module,
    inputs: Sequence[torch.Tensor],
    varying: Sequence[Mapping[int, str]],
    half: bool = True,
) -> bytes:
    """The network's `forward`. `varying` names each input's free axes.

    Weights keep their torch names, and are stored in `half` precision.
    """
    names = [f"input{index}" for index in range(len(inputs))]
    buffer = io.BytesIO()
    # The tracing exporter keeps a recurrent layer as one operator with a free length, and takes a second.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            copy.deepcopy(network).cpu().eval(),
            tuple(tensor.cpu() for tensor in inputs),
            buffer,  # type: ignore[arg-type]
            input_names=names,
            dynamic_axes=dict(zip(names, map(dict, varying), strict=True)),
            opset_version=20,
            # ONNX Runtime folds constants as it loads; folding them here would lose the weights' names.
            do_constant_folding=False,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    for tensor in model.graph.initializer if half else ():
        if tensor.data_type == onnx.TensorProto.FLOAT and not tensor.name.endswith(_EXACT):
            name = tensor.name
            tensor.CopyFrom(
                numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), name + HALF)
            )
            model.graph.node.insert(
                0, helper.make_node("Cast", [name + HALF], [name], to=onnx.TensorProto.FLOAT)
            )
    return model.SerializeToString()
