"""`replay` and `demo` on audio. No test depends on which emotion the shipped model gives."""

import csv
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from itertools import groupby, pairwise
from operator import itemgetter

import numpy as np
import pytest
import soundfile
import soxr
import webvtt
from praatio import textgrid
from pyannote.database.util import load_rttm

from tonegraph.cli.process import slow_start
from tonegraph.stream import Segment, TonegraphError, read_log
from tonegraph.stream.replay.model_choice import ModelChoice
from tonegraph.stream.speakers.profiles import delete_profile, save_profile

RATE = 16_000


def spans(events):
    return [(event["start"], event["end"]) for event in events if event["type"] == "utterance"]


def overlap(ours, theirs):
    """Intersection over union of two lists of spans."""
    grid = np.arange(0, 60, 0.01)
    a, b = (np.any([(start <= grid) & (grid < end) for start, end in each], 0) for each in (ours, theirs))
    return (a & b).sum() / (a | b).sum()


@pytest.fixture(scope="module")
def expected(monitor, call):
    found = [(event.start, event.end) for event in monitor.analyse(call) if event.type == "utterance"]
    assert len(found) >= 2
    return found


def test_the_demo_is_a_whole_session(tonegraph):
    result = tonegraph("demo", "--json")
    assert (result.status, result.err) == (0, "")
    assert {event["type"] for event in result.events} == {"status", "update", "utterance", "motif"}
    assert [result.events[at]["state"] for at in (0, -1)] == ["listening", "finished"]
    assert "synthetic" in result.events[0]["source"]
    said = [event for event in result.events if event["type"] == "utterance"]
    assert {event["speaker"] for event in said} == {"S1", "S2"}
    assert {event["emotion"] for event in said} >= {"neutral", "angry", "sad", "happy"}


def test_piped_output_is_plain_lines_and_a_summary(tonegraph, call, expected):
    out = tonegraph("replay", call).out
    assert "\x1b" not in out and "Summary of" in out
    assert out.count("arousal") > len(expected)


def test_every_format_in_one_run_and_again_from_its_log(tonegraph, call, expected, tmp_path):
    names = ["a.csv", "a.TextGrid", "a.vtt", "a.rttm"]
    assert tonegraph("replay", call, *(f"--output={name}" for name in ["a.jsonl", *names])).status == 0
    assert [(e.start, e.end) for e in read_log("a.jsonl") if e.type == "utterance"] == expected
    rows = csv.DictReader(io.StringIO((tmp_path / "a.csv").read_text("utf-8-sig")))
    assert [(float(row["start"]), float(row["end"])) for row in rows] == expected
    tiers = textgrid.openTextgrid("a.TextGrid", includeEmptyIntervals=False).tiers
    intervals = sorted((entry.start, entry.end) for tier in tiers for entry in tier.entries)
    np.testing.assert_allclose(intervals, expected, atol=0.001)
    turns = [tuple(segment) for segment in load_rttm("a.rttm")["call"].itersegments()]
    np.testing.assert_allclose(turns, expected, atol=0.001)
    assert len(webvtt.read("a.vtt")) == len(expected)

    assert tonegraph("replay", "a.jsonl", *(f"--output=again/{name}" for name in names)).status == 0
    for name in names:
        assert (tmp_path / "again" / name).read_bytes() == (tmp_path / name).read_bytes()


@pytest.mark.parametrize(
    ("format", "codec", "rate", "channels"),
    [
        ("wav", "pcm_mulaw", 8_000, 1),
        ("wav", "pcm_s24le", 44_100, 2),
        ("mp3", "libmp3lame", 22_050, 1),
        ("mp4", "aac", 16_000, 2),
        ("webm", "libopus", 16_000, 1),
    ],
)
def test_speech_is_found_at_the_same_times_in_any_container(
    tonegraph, encode, short_speech, expected, format, codec, rate, channels
):
    samples = np.tile(soxr.resample(short_speech, RATE, rate)[:, None], channels)
    name = encode("é [1] a.wav", samples, rate, format, codec, video=format == "mp4")
    events = tonegraph("replay", name, "--json").events
    assert {event["source"] for event in events} == {name}
    assert overlap(spans(events), expected) > 0.9


@pytest.mark.parametrize("kind", ["right only", "opposed", "not finite"])
def test_awkward_samples(tonegraph, short_speech, expected, kind):
    samples = short_speech[:, None] * {"right only": [0, 1], "opposed": [1, -1], "not finite": [1]}[kind]
    if kind == "not finite":
        samples[::4001], samples[7::9001] = np.nan, np.inf
    soundfile.write("a.wav", samples, RATE, "FLOAT")
    result = tonegraph("replay", "a.wav", "--output", "a.jsonl", "--json")
    assert overlap(spans(result.events), expected) > 0.9
    # JSON would hold null for a value that is not finite, which the reader refuses.
    assert len(list(read_log("a.jsonl"))) == len(result.events)


def test_each_channel_of_a_call_is_a_speaker(tonegraph, short_speech, expected):
    late = np.roll(np.pad(short_speech, (0, 2 * RATE)), 2 * RATE)
    soundfile.write("a.wav", np.stack([np.pad(short_speech, (0, 2 * RATE)), late], 1), RATE)
    events = tonegraph("replay", "a.wav", "--split-channels", "--json").events
    assert {(e["channel"], e["speaker"]) for e in events if e["type"] != "status"} == {(1, "S1"), (2, "S2")}
    shifted = [(start + 2, end + 2) for start, end in expected]
    assert overlap(spans(e for e in events if e.get("channel") == 1), expected) > 0.9
    assert overlap(spans(e for e in events if e.get("channel") == 2), shifted) > 0.9

    second = tonegraph("replay", "a.wav", "--channel", 2, "--json").events
    assert overlap(spans(second), shifted) > 0.9
    missing = tonegraph("replay", "a.wav", "--channel", 3)
    assert missing.status == 1 and "a.wav: there is no channel 3" in missing.err


def test_a_stretch_keeps_the_times_of_the_file(tonegraph, call, expected):
    events = tonegraph("replay", call, "--start", "0:02.5", "--end", 7, "--json").events
    assert (events[0]["time"], events[-1]["time"]) == (2.5, 7)
    assert overlap(spans(events), np.clip(expected, 2.5, 7)) > 0.85


def test_a_bad_file_is_one_line_and_the_rest_go_on(tonegraph, call, tmp_path):
    (tmp_path / "in" / "deep").mkdir(parents=True)
    shutil.copy(call, "in/a.wav")
    shutil.copy(call, "in/deep/z.wav")
    (tmp_path / "in" / "b.mp3").write_text("not audio")
    soundfile.write("in/c.wav", np.zeros(0), RATE)
    soundfile.write("in/d.wav", np.zeros(RATE), RATE)
    result = tonegraph("replay", "in", "gone.wav", "--json")
    assert result.status == 1
    causes = ["b.mp3 is not audio", "no audio could be decoded", "no speech found", "gone.wav does not exist"]
    assert all(cause in line for cause, line in zip(causes, result.err.splitlines(), strict=True))

    first, quiet, last = (list(group) for _, group in groupby(result.events, itemgetter("session")))
    assert [event["type"] for event in quiet] == ["status"] * 2
    # The same audio gives the same events: the file before left no state behind.
    assert [event | {"session": "", "source": ""} for event in first] == [
        event | {"session": "", "source": ""} for event in last
    ]


def test_silence_is_no_error(tonegraph):
    soundfile.write("a.wav", np.zeros(RATE), RATE)
    assert tonegraph("replay", "a.wav").status == 0


def test_a_file_cut_short_says_so(tonegraph, short_speech, tmp_path):
    soundfile.write("a.flac", short_speech, RATE)
    os.truncate("a.flac", (tmp_path / "a.flac").stat().st_size // 2)
    result = tonegraph("replay", "a.flac", "--json")
    assert "missing or damaged" in result.err and spans(result.events)
    assert result.events[-1]["time"] == pytest.approx(len(short_speech) / RATE, abs=0.01)


def test_a_wav_cut_short_says_so(tonegraph, call):
    os.truncate(shutil.copy(call, "a.wav"), 4 * 2 * RATE + 44)
    assert (
        "a.wav: shorter than its header says: it ends at 4.0 s of 10.0 s" in tonegraph("replay", "a.wav").err
    )


def test_lost_packets_split_no_utterance_and_are_reported(tonegraph, encode, remux, short_speech, expected):
    whole = encode("whole.webm", short_speech, RATE, "webm", "libopus")
    result = tonegraph(
        "replay", remux("a.mkv", whole, retime=lambda n, ms: None if n % 20 == 9 else ms), "--json"
    )
    np.testing.assert_allclose(spans(result.events), expected, atol=0.2)
    assert result.events[-1]["dropped_s"] == pytest.approx(0.5, abs=0.02) and "missing" in result.err


def test_sound_that_begins_after_the_picture_is_not_missing(tonegraph, encode, short_speech, expected):
    result = tonegraph(
        "replay", encode("a.mp4", short_speech, RATE, "mp4", "aac", video=True, delay_s=3), "--json"
    )
    assert result.err == "" and overlap(spans(result.events), np.add(expected, 3)) > 0.9


def test_the_track_with_speech_is_found_and_named(tonegraph, encode, remux, call, expected):
    remux("a.mkv", encode("quiet.wav", np.zeros(3 * RATE), RATE, "wav", "pcm_s16le"), call)
    found, picked = (
        tonegraph("replay", "a.mkv", "--json"),
        tonegraph("replay", "a.mkv", "--track", 2, "--json"),
    )
    assert spans(found.events) == spans(picked.events) == expected
    assert "track 2 of 2" in found.err and picked.err == "" and found.events[0]["settings"]["track"] == 2
    silent = tonegraph("replay", "a.mkv", "--track", 1)
    assert "no speech" in silent.err and "microphone" not in silent.out + silent.err
    assert "no track 3: it has 2" in tonegraph("replay", "a.mkv", "--track", 3).refusal


def test_hindsight_gives_one_session_from_a_file_or_an_array(tonegraph, monitor, call):
    events = tonegraph("replay", call, "--hindsight", "--json").events
    assert events[0]["settings"]["hindsight"] and [e.get("state") for e in events].count("finished") == 1
    array = monitor.analyse(soundfile.read(call, dtype="float32")[0], sample_rate=RATE, hindsight=True)
    found = [(e["start"], e["speaker"], e["baseline"]) for e in events if e["type"] == "utterance"]
    assert found == [(e.start, e.speaker, e.baseline) for e in array if e.type == "utterance"]


def test_segments_are_held_to_the_true_length_and_not_to_a_guess(monitor, encode, tmp_path):
    # FFmpeg guesses a bare AAC's length from the bit rate at its start.
    loud_then_silent = np.pad(np.random.default_rng(0).uniform(-0.3, 0.3, 4 * RATE), (0, 6 * RATE))
    path = encode(tmp_path / "a.aac", loud_then_silent, RATE, "adts", "aac")
    events = list(monitor.analyse(path, segments=[Segment(8.5, 10)]))
    assert events[0].duration_s < 8 and [e.end for e in events if e.type == "utterance"] == [10]
    with pytest.raises(TonegraphError, match=r"the recording is 10\.\d s long"):
        next(monitor.analyse(path, segments=[Segment(8.5, 30)]))


def test_hindsight_refuses_a_pipe(spawn, call):
    process = spawn("replay", "-", "--hindsight", stdin=subprocess.PIPE)
    out, err = process.communicate(call.read_bytes()[:40_000], timeout=240)
    assert (process.returncode, out) == (1, b"") and b"reads a recording twice" in err


def test_clipping_is_mentioned(tonegraph, short_speech):
    soundfile.write("a.wav", np.clip(30 * short_speech[: 3 * RATE], -1, 1), RATE)
    assert "clipping in" in tonegraph("replay", "a.wav").err


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_text(tonegraph, call):
    name = os.fsdecode(b"caf\xe9.wav")
    shutil.copy(call, name)
    result = tonegraph("replay", name, "--end", 1, "--json", "--output-dir", "out")
    assert (result.status, result.events[0]["source"]) == (0, "caf\\xe9.wav")


@pytest.mark.parametrize("given", ["file", "profile"])
def test_a_baseline_names_its_speaker(tonegraph, short_speech, expected, given):
    # One voice: the first utterance, with its pause.
    short_speech = np.tile(short_speech[: round(expected[1][0] * RATE)], 3)
    soundfile.write("Ann.wav", short_speech, RATE)
    if given == "profile":
        save_profile("Ann", short_speech)
    try:
        baseline = "Ann.wav" if given == "file" else "ann"
        events = tonegraph("replay", "Ann.wav", "--baseline", baseline, "--json").events
    finally:
        if given == "profile":
            delete_profile("Ann")
    last = [event for event in events if event["type"] == "utterance"][-1]
    assert (last["speaker_name"], last["baseline"]) == ("Ann", "calibrated")


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--start", "1,5"], 2, "not a time"),
        (["--start", 5, "--end", 2], 2, "not after the start"),
        (["--start", 500], 1, "no audio from 500 s on"),
        (["--raw", "mulaw"], 2, "--sample-rate"),
        (["--channel", 1, "--split-channels"], 2, "not both"),
        (["--output", "a.xlsx"], 1, "names no format"),
        (["--output", "mine.csv"], 1, "--overwrite"),
        (["--output", "a.csv", "--output-dir", "out"], 2, "--output or --output-dir"),
        (["--output-dir", "mine.csv"], 1, "is a file"),
        (["--output-dir", "out", "--format", "csv,xml"], 1, "'xml' is not an output format"),
        (["other.wav", "--output", "a.vtt"], 2, "holds one recording"),
        (["mine.csv", "--output", "mine.csv", "--overwrite"], 1, "is also an input"),
        (["--realtime", "--jobs", 2], 2, "one file at a time"),
        (["--baseline", "nobody"], 1, "neither a file nor a profile"),
        (["mine.csv", "--model", "nowhere", "--output", "a.csv"], 1, "manifest.json"),
        (["mine.csv", "--speakers", 1000], 1, "cannot track 1000"),
    ],
)
def test_a_mistake_is_explained_once_and_writes_nothing(tonegraph, call, tmp_path, options, status, message):
    (tmp_path / "mine.csv").write_text("mine")
    result = tonegraph("replay", call, *options)
    assert (result.status, result.out, result.err.count(message)) == (status, "", 1)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("mine.csv", "mine")]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")  # noqa: PTH110
def test_a_full_disk_ends_the_run(tonegraph, call):
    result = tonegraph("replay", call, call, "--output", "/dev/full", "--format", "jsonl")
    assert (result.status, result.err) == (1, "tonegraph: cannot write /dev/full: No space left on device\n")


def test_realtime_keeps_the_pace_and_reports_its_health(tonegraph, call):
    began = time.monotonic()
    events = tonegraph("replay", call, "--realtime", "--end", 1.5, "--json").events
    assert time.monotonic() - began > 1.2
    times = [event["time"] for event in events if event["type"] == "status"]
    assert max(later - earlier for earlier, later in pairwise(times)) < 0.35


def test_memory_does_not_grow_with_length(tonegraph, short_speech):
    peaks = []
    for repeats in (3, 3, 12):
        soundfile.write("a.wav", np.tile(short_speech, repeats), RATE)
        tracemalloc.start()
        status = tonegraph("replay", "a.wav", "-o", "a.jsonl", "-o", "a.csv", "--overwrite").status
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert status == 0
    # The extra audio alone would take 4 bytes a sample.
    assert peaks[2] - peaks[1] < 9 * len(short_speech)


@pytest.mark.parametrize("raw", [False, True])
def test_a_pipe_is_analysed_as_it_arrives(spawn, call, short_speech, expected, tmp_path, raw):
    data = soundfile.read(call, dtype="int16")[0].tobytes() if raw else call.read_bytes()
    options = ["--sample-rate", RATE] if raw else []
    process = spawn(
        "replay", "-", "--json", "--output", tmp_path / "a.jsonl", *options, stdin=subprocess.PIPE
    )
    threading.Thread(target=os.write, args=(process.stdin.fileno(), data), daemon=True).start()
    heard = []
    # The pipe stays open, so nothing here can have waited for its end.
    while len(spans(heard)) < len(expected) - 1:
        heard.append(json.loads(process.stdout.readline()))
    assert spans(heard) == expected[:-1]
    deadline = time.monotonic() + 60
    while (tmp_path / "a.jsonl").read_bytes().count(b'"type":"utterance"') < len(expected) - 1:
        assert time.monotonic() < deadline
        time.sleep(0.05)

    interrupted = raw and sys.platform != "win32"
    process.send_signal(signal.SIGTERM) if interrupted else process.stdin.close()
    heard += map(json.loads, process.stdout)
    assert (process.wait(60), process.stderr.read()) == (130 if interrupted else 0, b"")
    assert heard[-1]["state"] == "finished"
    assert {e["utterance"] for e in heard if e["type"] == "update"} == set(range(len(spans(heard))))
    assert len(list(read_log(tmp_path / "a.jsonl"))) == len(heard)


def test_start_up_loads_no_library_that_replay_does_not_use(spawn, call):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    _, report = spawn("replay", call, "--end", 2, "--json", env=environment).communicate(timeout=240)
    imported = {line.rpartition("|")[2].strip() for line in report.decode().splitlines()}
    assert "onnxruntime" in imported
    assert not imported & {"rich", "sklearn", "sounddevice", "torch", "zmq"}


def test_a_slow_start_is_explained_on_a_terminal(tonegraph, call, monkeypatch):
    load = ModelChoice.load
    monkeypatch.setattr(ModelChoice, "load", lambda choice: time.sleep(0.3) or load(choice))
    monkeypatch.setattr(slow_start, "_PATIENCE_S", 0.0)
    assert "compiling" not in tonegraph("replay", call, "--end", 1).err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "compiling" in tonegraph("replay", call, "--end", 1).err
