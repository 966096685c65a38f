"""An ONNX graph from someone else's bundle may only compute: no loops, and no reading of other files.

A plain install has protobuf but not onnx, so fields go by their numbers in onnx.proto.
"""

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

_MODEL_GRAPH, _MODEL_FUNCTIONS = 7, 25
_GRAPH_NODES, _GRAPH_INITIALIZERS, _GRAPH_SPARSE_INITIALIZERS = 1, 5, 15
_NODE_ATTRIBUTES = 5
_ATTRIBUTE_GRAPHS, _ATTRIBUTE_TENSORS, _ATTRIBUTE_SPARSE_TENSORS = (6, 11), (5, 10), (22, 23)
_TENSOR_EXTERNAL_DATA = 13


def check_graph(content: bytes) -> None:
    """Raise ValueError unless the graph is one that training could have written."""
    graphs = _fields([content], _MODEL_GRAPH)
    attributes = _fields(_fields(graphs, _GRAPH_NODES), _NODE_ATTRIBUTES)
    if _fields([content], _MODEL_FUNCTIONS) or _fields(attributes, *_ATTRIBUTE_GRAPHS):
        raise ValueError("an ONNX graph has loops or branches")
    tensors = _fields(graphs, _GRAPH_INITIALIZERS) + _fields(attributes, *_ATTRIBUTE_TENSORS)
    sparse = _fields(graphs, _GRAPH_SPARSE_INITIALIZERS) + _fields(attributes, *_ATTRIBUTE_SPARSE_TENSORS)
    if sparse or _fields(tensors, _TENSOR_EXTERNAL_DATA):
        raise ValueError("an ONNX graph refers to other files")


def _fields(messages: list[bytes], *numbers: int) -> list[bytes]:
    """The messages that these hold under any of the field numbers."""
    try:
        return [
            field.data
            for message in messages
            for field in UnknownFieldSet(Empty.FromString(message))
            if field.field_number in numbers and isinstance(field.data, bytes)
        ]
    except DecodeError as error:
        raise ValueError("an ONNX file cannot be read") from error
