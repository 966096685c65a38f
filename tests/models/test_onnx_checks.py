import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from tonegraph.models.bundle.onnx_checks import check_graph


def tensor(location=None):
    made = numpy_helper.from_array(np.ones(2, np.float32), "weights")
    if location:
        onnx.external_data_helper.set_external_data(made, location)
    return made


def model(attributes=None, functions=(), **graph):
    node = helper.make_node("Any", [], [], axis=1, mode="same", pads=[0, 1], **attributes or {})
    made = helper.make_graph([node], "graph", [], [], **graph)
    return helper.make_model(made, functions=functions).SerializeToString()


SPARSE = onnx.SparseTensorProto(values=tensor("elsewhere"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (model({"body": onnx.GraphProto()}), "loops"),
        (model({"bodies": [onnx.GraphProto()]}), "loops"),
        (model(functions=[onnx.FunctionProto(name="again")]), "loops"),
        (model(initializer=[tensor("elsewhere")]), "other files"),
        (model(sparse_initializer=[SPARSE]), "other files"),
        (model({"value": tensor("elsewhere")}), "other files"),
        (model({"values": [tensor("elsewhere")]}), "other files"),
        (model({"value": SPARSE}), "other files"),
        (model({"values": [SPARSE]}), "other files"),
        # Protobuf merges messages that are joined.
        (model({"body": onnx.GraphProto()}) + model(), "loops"),
        (model()[:-9], "cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_only_a_graph_that_computes_is_accepted(content, cause):
    check_graph(model({"value": tensor()}, initializer=[tensor()]))
    with pytest.raises(ValueError, match=cause):
        check_graph(content)
