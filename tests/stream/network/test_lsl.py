import json
import math
import os
import socket
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import asdict, replace

from tonegraph.stream import TonegraphError, Utterance
from tonegraph.stream.network.lsl import LslSender

pylsl = pytest.importorskip("pylsl")


@pytest.fixture
def sender(monkeypatch):
    """liblsl's settings are the process's, so the sender's also keep the tests' inlets on this machine."""
    monkeypatch.delenv("LSLAPICFG", raising=False)
    with closing(LslSender(print)) as sender:
        yield sender


def open_inlet(outlet):
    (info,) = pylsl.resolve_byprop("uid", outlet.get_info().uid(), timeout=60)
    inlet = pylsl.StreamInlet(info, recover=False)
    inlet.open_stream(60)
    return inlet


def test_an_inlet_gets_samples_and_markers_stamped_with_the_time_of_capture(sender, status, update):
    sender.send([replace(status(), labels=list(update.probabilities))])
    values, markers = map(open_inlet, (*sender._streams.values(), sender._markers))
    assert values.info(60).get_channel_labels() == ["angry", "so so/#", "arousal", "valence", "speaker"]
    captured, update = pylsl.local_clock() - 30, replace(update, unix_time=time.time() - 30, speaker="S2")
    sender.send([update, Utterance(**asdict(update) | {"start": 1, "end": 4})])
    sample, stamp = values.pull_sample(60)
    assert sample == pytest.approx([0.75, 0.25, math.nan, -0.5, 2], nan_ok=True)
    assert stamp == pytest.approx(captured, abs=0.5)
    (marker,), stamp = markers.pull_sample(60)
    assert json.loads(marker)["emotion"] == "angry"
    assert stamp == pytest.approx(captured - 3, abs=0.5)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux narrows liblsl's sockets")
def test_no_socket_can_be_reached_from_another_machine(request):
    def sockets():
        return {path.readlink(): path for path in Path("/proc/self/fd").iterdir() if path.is_socket()}

    before = sockets()
    request.getfixturevalue("sender")
    opened = [path for name, path in sockets().items() if name not in before]
    assert len(opened) >= 3
    for path in opened:
        with socket.socket(fileno=os.dup(int(path.name))) as one:
            device = one.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16)
            assert one.getsockname()[0] == "127.0.0.1" or device == b"lo\0"


def test_a_missing_settings_file_does_not_fall_back_to_the_network(monkeypatch, tmp_path):
    monkeypatch.setenv("LSLAPICFG", str(tmp_path / "missing.cfg"))
    with pytest.raises(TonegraphError, match="not a file"):
        LslSender(print)
