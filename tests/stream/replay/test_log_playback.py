"""`replay` on saved logs, which needs neither their audio nor a model."""

import csv
import io
import json
import random
import shutil
import subprocess
import sys
import time

import pytest
import soundfile
import zmq

from tonegraph.stream import read_log
from tonegraph.stream.events import encode
from tonegraph.stream.formats.writer import EXTENSIONS


def test_a_log_plays_back_unchanged(tonegraph, log_path, events):
    result = tonegraph("replay", log_path, "--output", "copy.jsonl")
    assert result.status == 0 and "Zoë" in result.out and "0.50 s" in result.err
    assert list(read_log("copy.jsonl")) == events


def test_a_format_alone_prints_on_stdout(tonegraph, log_path):
    out = tonegraph("replay", log_path, "--format", "CSV", "--rows", "update").out
    assert [row["speaker"] for row in csv.DictReader(io.StringIO(out))] == 3 * ["S1"] + 3 * ["S2"] + 3 * [
        "S1"
    ]
    assert tonegraph("replay", log_path, "--format", "vtt").out.count(" --> ") == 3


def test_a_folder_of_logs_is_converted_one_by_one(tonegraph, log_path, tmp_path):
    (tmp_path / "logs" / "may").mkdir(parents=True)
    for name in ("a.jsonl", "may/b.jsonl"):
        shutil.copy(log_path, tmp_path / "logs" / name)
    assert tonegraph("replay", "logs", "--output-dir", "out", "--format", "vtt").status == 0
    assert (
        (tmp_path / "out/a.vtt").read_text("utf-8") == (tmp_path / "out/may/b.vtt").read_text("utf-8") != ""
    )
    own = tonegraph("replay", "logs", "--output-dir", "logs", "--overwrite")
    assert own.status == 1 and own.err.count("is also an input") == 2


def test_a_crashed_log_keeps_what_was_heard(tonegraph, log_path, tmp_path):
    (tmp_path / "a.jsonl").write_bytes(b"".join(log_path.read_bytes().splitlines(True)[:7])[:-20])
    result = tonegraph("replay", "a.jsonl", "--format", "rttm")
    assert (result.status, len(result.out.splitlines())) == (0, 1)
    assert "stops before its session finished" in result.err


def test_a_log_cannot_be_analysed_anew(tonegraph, log_path):
    result = tonegraph("replay", log_path, "--speakers", 2)
    assert result.status == 2 and "finished results" in result.err


def test_realtime_keeps_a_logs_pace(tonegraph, log_path):
    began = time.monotonic()
    events = tonegraph("replay", log_path, "--realtime", "--end", 1.1, "--json").events
    assert time.monotonic() - began > 1
    assert [event["type"] for event in events] == ["status", *["update"] * 3, "utterance", "motif", "status"]


def test_a_piped_log_reaches_a_waiting_subscriber_whole(spawn, free_port, log_path, events):
    options = ["--publish", f"tcp://127.0.0.1:{free_port}", "--subscribers", 1]
    process = spawn("replay", "-", *options, stdin=subprocess.PIPE)
    with process.stdin:
        process.stdin.write(log_path.read_bytes())
    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.rcvtimeo = 120_000
        socket.subscribe("")
        socket.connect(options[1])
        messages = [socket.recv_multipart() for _ in events]
    assert messages == [[event.type.encode(), encode(event)] for event in events]
    assert process.wait(60) == 0


def test_a_reader_that_leaves_early_causes_no_traceback(spawn, log_path, tmp_path):
    (tmp_path / "long.jsonl").write_bytes(log_path.read_bytes() * 200)
    process = spawn("replay", tmp_path / "long.jsonl", "--json")
    assert json.loads(process.stdout.readline())["state"] == "listening"
    process.stdout.close()
    # The log's own note may come before the closed pipe is noticed.
    assert all(b"are missing" in line for line in process.stderr)


@pytest.mark.parametrize("command", [["replay", "--output", "a.csv"], ["report", "--output", "a.html"]])
def test_a_log_loads_no_heavy_library(log_path, tmp_path, command):
    arguments = [sys.executable, "-X", "importtime", "-m", "tonegraph.cli", *command, log_path]
    lines = subprocess.run(
        arguments, cwd=tmp_path, capture_output=True, text=True, check=True
    ).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "msgspec" in imported and not imported & {"av", "numba", "numpy", "onnxruntime", "torch"}


ODD_VALUES = [
    None,
    True,
    0,
    -1,
    2,
    1e-9,
    9e8,
    1e308,
    10**30,
    "",
    "\0",
    "\x1b[2J",
    "x" * 5_000,
    "..",
    [],
    {},
    {"": 1e308},
]


def test_a_fuzzed_log_is_played_converted_and_reported_or_else_refused(tonegraph, log_path, sweep, tmp_path):
    soundfile.write("a.wav", sweep(9, 16_000), 16_000)
    outputs = [f"--output=b{extension}" for extension in EXTENSIONS.values()]
    generator, statuses = random.Random(0), set()
    for trial in range(36):
        records = [json.loads(line) for line in log_path.read_bytes().splitlines()]
        for record in generator.choices(records, k=1 + trial % 12):
            key = generator.choice(sorted(record))
            # A value of the right type gets past the parser, to the code behind it.
            alike = [value for value in ODD_VALUES if type(value) is type(record[key])]
            record[key] = generator.choice(alike if trial % 5 and record[key] is not None else ODD_VALUES)
        (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
        audio = ["--audio", "a.wav"][: 2 * (trial % 2)]
        for command in (["replay", *outputs], ["report", "--output=b.html", *audio]):
            result = tonegraph(*command, "a.jsonl", "--overwrite")
            assert "\x1b" not in result.out + result.err
            statuses.add(result.status)
    assert statuses == {0, 1}
