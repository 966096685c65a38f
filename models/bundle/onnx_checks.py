"""An ONNX graph from someone else's bundle may only compute: no loops, and no reading of other files."""

import onnx
from google.protobuf.message import DecodeError

_PLAIN_ATTRIBUTES = {
    getattr(onnx.AttributeProto, kind)
    for kind in ("FLOAT", "INT", "STRING", "TENSOR", "FLOATS", "INTS", "STRINGS")
}


def check_graph(content: bytes) -> None:
    """Raise ValueError unless the graph is one that `train.export` could have written."""
    try:
        model = onnx.load_model_from_string(content)
    except DecodeError as error:
        raise ValueError("an ONNX file cannot be read") from error
    attributes = [attribute for node in model.graph.node for attribute in node.attribute]
    if model.functions or any(attribute.type not in _PLAIN_ATTRIBUTES for attribute in attributes):
        raise ValueError("an ONNX graph has loops or branches")
    tensors = [*model.graph.initializer, *(attribute.t for attribute in attributes)]
    if model.graph.sparse_initializer or any(tensor.external_data for tensor in tensors):
        raise ValueError("an ONNX graph refers to other files")
