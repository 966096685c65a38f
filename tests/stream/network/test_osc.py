import socket

import pytest
from pythonosc.osc_message import OscMessage

from tonegraph.cli.outlets import Outlets
from tonegraph.core.errors import TonegraphError
from tonegraph.stream.network.osc import OscSender


def test_level_probabilities_and_dimensions_arrive_as_floats(status, update):
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        receiver.settimeout(60)
        with Outlets(osc=f"localhost:{receiver.getsockname()[1]}") as outlets:
            outlets.send([status(), status(level_db=-15), update])
        messages = [OscMessage(receiver.recv(1_024)) for _ in range(8)]
    assert all(isinstance(message.params[0], float) for message in messages)
    assert {message.address: message.params for message in messages} == {
        "/tonegraph/level": [0.75],
        "/tonegraph/level_db": [-15.0],
        "/tonegraph/probability/angry": [0.75],
        "/tonegraph/probability/so_so__": [0.25],
        "/tonegraph/dimension/valence": [-0.5],
        "/tonegraph/S1/probability/angry": [0.75],
        "/tonegraph/S1/probability/so_so__": [0.25],
        "/tonegraph/S1/dimension/valence": [-0.5],
    }


@pytest.mark.parametrize("target", ["localhost", "localhost:0", "localhost:99999", "localhost:osc"])
def test_a_target_needs_a_port(target):
    with pytest.raises(TonegraphError, match="HOST:PORT"):
        OscSender(target)
