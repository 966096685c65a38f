import io

import av
import pytest

from support.server import serving


def _encode(path, format, rate, seconds):
    with av.open(str(path)) as source, av.open(file := io.BytesIO(), "w", format) as target:
        stream = target.add_stream(f"pcm_{format}", rate, layout="mono")
        for frame in source.decode(audio=0):
            if frame.time < seconds:
                target.mux(stream.encode(frame))
        target.mux(stream.encode(None))
    return file.getvalue()


@pytest.fixture(scope="session")
def pcm(demo_clip):
    """8 s of speech, as 16-bit samples at 16 kHz."""
    return _encode(demo_clip, "s16le", 16_000, 9)[: 8 * 32_000]


@pytest.fixture(scope="session")
def mulaw(demo_clip):
    """8 s of speech, as a telephone carries it."""
    return _encode(demo_clip, "mulaw", 8_000, 9)[: 8 * 8_000]


@pytest.fixture(scope="session")
def log_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("server") / "logs"


@pytest.fixture(scope="session")
def server(log_dir):
    limits = ["--max-upload", 1, "--max-ahead", 60, "--max-sessions", 50]
    site = ["--allow-origin", "http://localhost:8000"]
    with serving("--log-dir", log_dir, *limits, *site, TWILIO_AUTH_TOKEN="12345") as server:
        yield server
