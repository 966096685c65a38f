import re
import signal
import sys
import threading
import time
import weakref

import pytest
from msgspec.structs import asdict
from websockets.sync.client import connect

from support.server import until
from tonegraph.cli.outlets import Outlets
from tonegraph.stream import Utterance, open_writer, read_log
from tonegraph.stream.outlet_thread import MAX_EVENTS

COUNT = MAX_EVENTS + 2_000
LIVE = """
import sys, pathlib
from tonegraph.cli.outlets import Outlets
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


def test_what_the_keys_controlled_is_freed_when_the_outlets_close(status):
    run = threading.Event()
    with Outlets(json=True) as outlets:
        outlets.display.on_quit, run = run.set, weakref.ref(run)
        outlets.send([status()])
    assert run() is None


def test_rows_of_speakers_need_a_table_and_print_one_by_default(tonegraph, log_path):
    assert "speaker" in tonegraph("replay", log_path, "--rows", "speaker").out.splitlines()[0].split(",")
    refused = tonegraph("replay", log_path, "--rows", "speaker", "--json")
    assert refused.status == 2 and "FILE.csv" in refused.err


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_a_replay_stays_on_the_page_until_ctrl_c(spawn, log_path):
    process = spawn("replay", log_path, "--json", "--web-port", 0, text=True)
    stays = next(line for line in process.stderr if "until Ctrl-C" in line)
    address, token = re.search(r"http://(\S+)/\?token=(\S+)", stays).groups()
    with connect(
        f"ws://{address}/v1/events?token={token}&history=true&types=utterance", proxy=None
    ) as reader:
        shown = until(reader, type="caught_up")[:-1]
    assert [event["end"] for event in shown] == [e.end for e in read_log(log_path) if e.type == "utterance"]
    process.send_signal(signal.SIGINT)
    assert process.wait(120) == 0
