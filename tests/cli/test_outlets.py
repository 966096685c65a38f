import signal
import sys
import time

import pytest
from msgspec.structs import asdict

from tonegraph.stream import Utterance, open_writer, read_log
from tonegraph.stream.outlet_thread import MAX_EVENTS

COUNT = MAX_EVENTS + 2_000
LIVE = """
import sys, pathlib
from tonegraph.cli.outlets import Outlets
from tonegraph.stream import read_log
with Outlets(json=True, output=[pathlib.Path(sys.argv[2])], wait=False) as outlets:
    for event in read_log(sys.argv[1]):
        outlets.send([event])
"""


@pytest.fixture
def log(tmp_path, status, update):
    path = tmp_path / "long.jsonl"
    with open_writer(path) as writer:
        changes = ({"seq": n, "start": n, "end": n + 0.5} for n in range(COUNT - 1))
        writer.write([status(), *(Utterance(**asdict(update) | change) for change in changes)])
    return path


def wait_for_lines(path, count):
    deadline = time.monotonic() + 120
    while not (path.exists() and path.read_bytes().count(b"\n") >= count):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_a_paused_reader_of_a_live_run_loses_alone_and_is_told_how_much(spawn_python, log, tmp_path):
    process = spawn_python("-c", LIVE, log, tmp_path / "copy.jsonl")
    wait_for_lines(tmp_path / "copy.jsonl", COUNT)
    out, err = process.communicate(timeout=120)
    lost = COUNT - len(out.splitlines())
    assert lost > 0 and process.returncode == 0
    assert err == f"tonegraph: stdout did not keep up, and lost {lost} event(s)\n"


def test_a_replay_waits_for_a_paused_reader(spawn, log, tmp_path):
    process = spawn("replay", log, "--json", "--output", tmp_path / "copy.jsonl")
    wait_for_lines(tmp_path / "copy.jsonl", MAX_EVENTS)
    time.sleep(1)
    out, _ = process.communicate(timeout=120)
    assert len(out.splitlines()) == COUNT


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGTERM")
def test_a_signal_ends_a_run_whose_reader_never_returns(spawn, log, tmp_path):
    process = spawn("replay", log, "--json", "--output", tmp_path / "copy.jsonl")
    wait_for_lines(tmp_path / "copy.jsonl", MAX_EVENTS)
    process.send_signal(signal.SIGTERM)
    assert process.wait(120) == 130
    assert b"stdout did not keep up" in process.stderr.read()
    assert len(list(read_log(tmp_path / "copy.jsonl"))) >= MAX_EVENTS


@pytest.mark.parametrize("shown", [["--json"], []])
def test_a_closed_stdout_leaves_the_other_outputs_complete(spawn, log, tmp_path, shown):
    process = spawn("replay", log, *shown, "--output", tmp_path / "cues.vtt")
    process.stdout.readline()
    process.stdout.close()
    assert process.wait(120) == 0
    assert b"Broken" not in process.stderr.read()
    assert (tmp_path / "cues.vtt").read_text().count("-->") == COUNT - 1
