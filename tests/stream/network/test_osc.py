import socket
from contextlib import closing, suppress

import pytest
from msgspec.structs import asdict, replace
from pythonosc.osc_message import OscMessage

from tonegraph.cli.outlets import Outlets
from tonegraph.core.errors import TonegraphError
from tonegraph.stream import Utterance
from tonegraph.stream.network.osc import OscSender


class Receiver(socket.socket):
    def __init__(self):
        super().__init__(type=socket.SOCK_DGRAM)
        self.bind(("127.0.0.1", 0))
        self.target = f"localhost:{self.getsockname()[1]}"

    def messages(self):
        self.settimeout(0.05)
        with suppress(TimeoutError):
            while True:
                message = OscMessage(self.recv(1_024))
                yield message.address, *message.params


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


def test_level_label_probabilities_and_dimensions_arrive(receiver, status, update):
    with closing(OscSender(receiver.target)) as sender:
        sender.send([status(), status(level_db=-15), update])
        values = dict(receiver.messages())
    voice = {
        "speaking": 1.0, "emotion": "angry", "probability/angry": 0.75, "probability/so_so__": 0.25,
        "dimension/valence": -0.5,
    }  # fmt: skip
    expected = {"level": 0.75, "level_db": -15.0} | voice | {f"S1/{name}": v for name, v in voice.items()}
    assert values == {f"/tonegraph/{name}": value for name, value in expected.items()}
    assert not any(isinstance(value, int) for value in values.values())


def test_values_hold_then_glide_to_rest(receiver, update):
    now = 0.0
    with closing(OscSender(f"{receiver.target}/stage/left", lambda: now)) as sender:
        sender.send([update, Utterance(**asdict(update))])
        assert dict(receiver.messages())["/stage/left/S1/speaking"] == 0
        seen = []
        for now in (0.9, 1.5, 2.0, 3.0):  # noqa: B007
            sender.send([])
            seen.append(dict(receiver.messages()))
    assert [values.get("/stage/left/S1/probability/angry") for values in seen] == [None, 0.375, 0, None]
    assert len(seen[2]) == 10 and not any(seen[2].values())


def test_a_speaker_stops_speaking_when_their_utterance_goes_to_another(receiver, update):
    with closing(OscSender(receiver.target)) as sender:
        sender.send([update, replace(update, speaker="S2")])
        values = dict(receiver.messages())
    assert [values[f"/tonegraph/{who}speaking"] for who in ("S1/", "S2/", "")] == [0, 1, 1]


def test_every_target_gets_the_values_and_is_left_at_rest(receiver, update):
    with Receiver() as other:
        with Outlets(osc=[receiver.target, other.target]) as outlets:
            outlets.send([update])
        for each in (receiver, other):
            values = [value for name, value in each.messages() if name == "/tonegraph/probability/angry"]
            assert (values[0], values[-1]) == (0.75, 0)


@pytest.mark.parametrize("target", ["localhost", "localhost:0", "localhost:99999", "localhost:9000/a b"])
def test_a_bad_target_is_refused(target):
    with pytest.raises(TonegraphError, match="HOST:PORT"):
        OscSender(target)
