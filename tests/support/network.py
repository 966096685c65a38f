import subprocess
import sys
import time

import pytest
import zmq

from support.virtual_mic import free_endpoint
from tonegraph.stream.events import ModelIdentity, Status, Update


@pytest.fixture
def endpoint():
    return free_endpoint()


@pytest.fixture
def default_address(endpoint, monkeypatch, tmp_path):
    """Moves the default endpoint to a free port, for a user who has no keys yet."""
    monkeypatch.setattr("tonegraph.stream.network.endpoints.DEFAULT_ADDRESS", endpoint)
    monkeypatch.setenv("TONEGRAPH_HOME", str(tmp_path / "home"))
    return endpoint


@pytest.fixture
def status():
    def make(seq=0, session="a", **fields):
        model = ModelIdentity("test", "0")
        return Status(
            session=session,
            seq=seq,
            source="mic",
            state="listening",
            time=0,
            model=model,
            labels=[],
            **fields,
        )

    return make


@pytest.fixture
def update():
    return Update(
        session="a", seq=0, source="mic", start=0, end=0.2, utterance=0, speaker="S1", emotion="angry",
        confidence=0.75, probabilities={"angry": 0.75, "so so/#": 0.25}, dimensions={"valence": -0.5},
    )  # fmt: skip


@pytest.fixture
def raw_socket():
    """Makes plain pyzmq sockets, and closes them afterwards."""
    context = zmq.Context()
    made = []

    def make(kind):
        made.append(context.socket(kind))
        made[-1].rcvtimeo = 60_000
        return made[-1]

    yield make
    context.destroy(linger=0)


@pytest.fixture
def receive():
    """The next `count` items of a subscription, calling `between` while they have not come."""

    def collect(subscription, count, between=lambda: None):
        items, deadline = [], time.monotonic() + 60
        while len(items) < count:
            assert time.monotonic() < deadline, f"only {len(items)} of {count} arrived"
            between()
            items += subscription.receive(0.05)
        return items

    return collect


@pytest.fixture
def spawn_python():
    """Starts Python with these arguments, and ends it afterwards."""
    started = []

    def start(*arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        started.append(subprocess.Popen([sys.executable, *map(str, arguments)], encoding="utf-8", **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
