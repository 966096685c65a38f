import socket
from contextlib import ExitStack
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile

from tonegraph.stream.formats.read_log import read_log
from tonegraph.stream.replay.decoder import read_audio


@pytest.fixture(scope="session")
def short_speech(demo_clip):
    return read_audio(demo_clip, end_s=10)


@pytest.fixture(scope="session")
def call(short_speech, tmp_path_factory):
    path = tmp_path_factory.mktemp("speech") / "call.wav"
    soundfile.write(path, short_speech, 16_000)
    return path


@pytest.fixture(scope="session")
def log_path():
    """Made-up events in the first released format. Never regenerate it: later releases must read it."""
    return Path(__file__).parents[1] / "fixtures" / "log-v1.jsonl"


@pytest.fixture
def events(log_path):
    return list(read_log(log_path))


@pytest.fixture(scope="session")
def sweep():
    """A rising tone: no two stretches are alike, so a shift in time shows."""

    def make(seconds, rate):
        time = np.arange(round(seconds * rate)) / rate
        return (0.4 * np.sin(2 * np.pi * (200 * time + 40 * time**2))).astype(np.float32)

    return make


@pytest.fixture(scope="session")
def encode():
    def write(path, samples, rate, format, codec, video=False, delay_s=0, options=None, title=None):
        frames = np.ascontiguousarray(samples.reshape(len(samples), -1), np.float32)
        layout = {1: "mono", 2: "stereo", 8: "7.1"}[frames.shape[1]]
        with av.open(str(path), "w", format, options=options) as container:
            picture = container.add_stream("mpeg4", 1, width=16, height=16) if video else None
            settings = {"strict": "-2"} | ({"b": "32000"} if codec == "wmav2" else {})
            sound = container.add_stream(codec, rate, layout=layout, options=settings)
            if title:
                container.metadata["title"] = sound.metadata["title"] = title
            if picture:
                container.mux([*picture.encode(av.VideoFrame(16, 16, "yuv420p")), *picture.encode()])
            frame = av.AudioFrame.from_ndarray(frames.reshape(1, -1), "flt", layout)
            frame.sample_rate, frame.pts = rate, round(delay_s * rate)
            container.mux([*sound.encode(frame), *sound.encode()])
        return path

    return write


@pytest.fixture(scope="session")
def remux():
    """Copies each source to a track of its own. `retime(index, ms)` moves a packet, or drops it by None."""

    def write(path, *sources, retime=lambda index, ms: ms):
        with av.open(str(path), "w", "matroska") as container, ExitStack() as stack:
            inputs = [stack.enter_context(av.open(str(source))) for source in sources]
            tracks = [container.add_stream_from_template(each.streams.audio[0]) for each in inputs]
            for each, track in zip(inputs, tracks, strict=True):
                for index, packet in enumerate(each.demux(audio=0)):
                    if (
                        packet.size
                        and (ms := retime(index, packet.pts * packet.time_base * 1000)) is not None
                    ):
                        packet.pts = packet.dts = round(ms / 1000 / packet.time_base)
                        packet.stream = track
                        container.mux(packet)
        return path

    return write


@pytest.fixture
def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
