"""A network's torch weights, read back from its ONNX file, which is their only copy."""

import numpy as np
import onnx
from onnx import numpy_helper

from ...core.arrays import Array

# The suffix of a weight that is stored in half precision.
HALF = ".half"


def read_weights(graph: bytes) -> dict[str, Array]:
    """The float32 state of the network that `train.fit.export_graph` wrote as `graph`."""
    model = onnx.load_model_from_string(graph).graph
    stored = {tensor.name.removesuffix(HALF): numpy_helper.to_array(tensor) for tensor in model.initializer}
    # The exporter stores equal tensors once.
    for node in model.node:
        if node.op_type == "Identity" and node.input[0] in stored:
            stored[node.output[0]] = stored[node.input[0]]
    for layer in [name.removesuffix("codes") for name in stored if name.endswith(".codes")]:
        codes, steps, smoothing = (stored.pop(layer + part) for part in ("codes", "steps", "smoothing"))
        stored[layer + "weight"] = (codes * steps * smoothing[:, None]).T
    return {name: np.array(array, np.float32, order="C") for name, array in stored.items()}
