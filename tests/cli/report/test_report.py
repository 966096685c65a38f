import base64
import io
import json
import re
import shlex
import shutil
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
import soxr

from support.made_up import MadeUp
from tonegraph.core import MEASURES, graph_measures
from tonegraph.stream import Monitor, open_writer
from tonegraph.stream.replay.decoder import read_audio


def sessions_in(path):
    """The page's sessions, without their random ids."""
    data = json.loads(re.search(r'application/json">(.*?)</script>', Path(path).read_text("utf-8"))[1])
    return [session | {"id": None} for session in data["sessions"]]


def has_graphs(session):
    return bool(session["turns"]) and all("graphs" in turn for turn in session["turns"])


def embedded_in(path):
    texts = re.findall(r'id="audio-\d+" type="text/plain">(.*?)</script>', Path(path).read_text("utf-8"))
    return [base64.b64decode(text) for text in texts]


@pytest.fixture
def other_speech(demo_clip, short_speech):
    """The same two voices for as long, saying something else."""
    return read_audio(demo_clip)[-len(short_speech) :]


def test_a_released_log_gives_its_turns(tonegraph, log_path):
    result = tonegraph("report", log_path, "--output", "a.html")
    assert result.status == 0 and "--audio" in result.err
    (session,) = sessions_in("a.html")
    assert session["speakers"] == [{"id": "S1", "name": "Zoë"}, {"id": "S2", "name": None}]
    assert session["turns"][0]["trace"] == [[time, 0.71, -0.62] for time in (0.5, 0.7, 0.9)]


def test_a_log_finds_its_audio_beside_it_or_by_the_option(tonegraph, call, short_speech, encode, tmp_path):
    shutil.copy(call, "a.wav")
    tonegraph("replay", "a.wav", "--output", "a.jsonl")
    assert tonegraph("report", "a.jsonl", "--output", "beside.html").status == 0
    (tmp_path / "a.wav").rename("moved.wav")
    assert tonegraph("report", "a.jsonl", "--audio", "moved.wav", "--output", "named.html").status == 0
    assert sessions_in("beside.html") == sessions_in("named.html") and has_graphs(*sessions_in("named.html"))
    encode("lossy.mp3", short_speech, 16_000, "mp3", "libmp3lame")
    assert tonegraph("report", "a.jsonl", "--audio", "lossy.mp3", "--output", "lossy.html").status == 0


def test_the_wrong_recording_is_refused_even_with_the_right_name_and_length(
    tonegraph, call, short_speech, other_speech, tmp_path
):
    shutil.copy(call, "a.wav")
    tonegraph("replay", "a.wav", "--output", "a.jsonl")
    for samples, cause in ((other_speech, "its sound differs"), (short_speech[:48_000], "it is shorter")):
        soundfile.write("a.wav", samples, 16_000)
        assert cause in tonegraph("report", "a.jsonl", "--audio", "a.wav", "-o", "x.html").refusal
        assert not (tmp_path / "x.html").exists()
        result = tonegraph("report", "a.jsonl", "-o", "namesake.html", "--overwrite")
        assert result.status == 0 and cause in result.err
        assert not any("graphs" in turn for turn in sessions_in("namesake.html")[0]["turns"])


def test_the_advice_to_name_the_audio_works_for_several_recordings(tonegraph, call, other_speech, tmp_path):
    (tmp_path / "calls").mkdir()
    shutil.copy(call, "calls/a.wav")
    soundfile.write("calls/b.wav", other_speech, 16_000)
    tonegraph("replay", "calls", "--output", "all.jsonl")
    (tmp_path / "calls").rename("moved")
    assert "--audio FILE|DIR" in tonegraph("report", "all.jsonl", "-o", "none.html").err
    assert tonegraph("report", "all.jsonl", "--audio", "moved", "-o", "folder.html").status == 0
    assert list(map(has_graphs, sessions_in("folder.html"))) == [True, True]
    (tmp_path / "moved/b.wav").rename("renamed.wav")
    tonegraph("report", "all.jsonl", "--audio", "renamed.wav", "-o", "one.html")
    assert list(map(has_graphs, sessions_in("one.html"))) == [False, True]


@pytest.mark.parametrize(("start", "rate"), [(0, 16_000), (1.13, 8_000)])
def test_the_graphs_drawn_are_those_that_were_measured(tonegraph, short_speech, start, rate):
    stereo = np.stack([short_speech, np.roll(short_speech, 21_000)], 1)
    soundfile.write("a.wav", stereo[:: 16_000 // rate], rate)
    tonegraph("report", "a.wav", "--split-channels", "--start", start, "--output", "a.html")
    # In the first hop, the monitor's DC filter had not settled.
    turns = [turn for turn in sessions_in("a.html")[0]["turns"] if turn["start"] >= start + 0.2]
    assert {turn["channel"] for turn in turns} == {1, 2}
    for turn in turns:
        series, edges, cells = (
            base64.b64decode(turn["graphs"][key]) for key in ("series", "edges", "correlations")
        )
        drawn = graph_measures(len(series), np.frombuffer(edges, "<u2").reshape(-1, 2))
        measured = [turn["measures"][name] for name in MEASURES]
        assert drawn[:3].tolist() == pytest.approx(measured[:3], rel=0.01)
        correlations = np.frombuffer(cells, np.uint8) / 255 * turn["graphs"]["strongest"]
        assert correlations.sum() == pytest.approx(
            turn["measures"]["correlation_degree"], rel=0.02, abs=0.002
        )


def test_by_default_the_page_holds_no_audio_and_no_folder_names(tonegraph, call, tmp_path):
    folder = tmp_path / "ward-seven" / "mrs-private"
    folder.mkdir(parents=True)
    shutil.copy(call, folder / "a.wav")
    (folder / "b.wav").write_text("damaged")
    result = tonegraph("report", "ward-seven", "-o", "a.html")
    page = (tmp_path / "a.html").read_text("utf-8")
    assert result.status == 1 and "b.wav" in result.err and "incomplete: b.wav" in page
    assert not re.search(f"ward-seven|mrs-private|{tmp_path.name}", page) and not embedded_in("a.html")


def test_folder_names_are_offered_where_only_they_tell_recordings_apart(tonegraph):
    with open_writer("all.jsonl") as writer:
        writer.write(MadeUp("one/a.wav").events + MadeUp(r"C:\two\a.wav").events)
    assert "--keep-folders" in tonegraph("report", "all.jsonl", "-o", "a.html").err
    assert [session["source"] for session in sessions_in("a.html")] == ["a.wav", "a.wav"]
    tonegraph("report", "all.jsonl", "-o", "b.html", "--keep-folders")
    assert [session["source"] for session in sessions_in("b.html")] == ["one/a.wav", r"C:\two\a.wav"]


@pytest.mark.parametrize(("rate", "channel"), [(8_000, ["--channel", 2]), (44_100, [])])
def test_embedded_audio_is_what_was_analysed(tonegraph, short_speech, other_speech, encode, rate, channel):
    stereo = np.stack([other_speech, short_speech] if channel else [short_speech, other_speech], 1)
    encode("a.flac", soxr.resample(stereo, 16_000, rate), rate, "flac", "flac", title="A secret title")
    tonegraph("report", "a.flac", "--start", 2, "--end", 7, *channel, "--embed-audio", "-o", "a.html")
    (ogg,) = embedded_in("a.html")
    with av.open(io.BytesIO(ogg)) as container:
        heard = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])[::3]
    assert b"secret" not in ogg and len(heard) == pytest.approx(5 * 16_000, abs=400)
    loudness = [np.abs(x[:76_800]).reshape(-1, 160).mean(1) for x in (heard, short_speech[32_000:])]
    assert np.corrcoef(loudness)[0, 1] > 0.9


def test_too_much_audio_to_embed_is_refused_before_the_analysis(tonegraph, call, monkeypatch):
    monkeypatch.setattr("tonegraph.cli.report.build.MAX_EMBEDDED_HOURS", 0.001)
    result = tonegraph("report", call, "--embed-audio", "--model", "never-loaded", "-o", "a.html")
    assert "leave out --embed-audio" in result.refusal


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.jsonl", "-o", "mine.html"], "--overwrite"),
        (["a.jsonl", "-o", "a.jsonl", "--overwrite"], "is also an input"),
        (["mine.html", "-o", "b.html"], "is not audio"),
        (["gone.jsonl", "-o", "b.html"], "does not exist"),
        (["a.jsonl", "--audio", "gone.wav", "-o", "b.html"], "does not exist"),
        (["a.jsonl", "--audio", "mine.html", "-o", "b.html"], "is not audio"),
        (["a.jsonl", "--embed-audio", "-o", "b.html"], "no audio to embed"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(tonegraph, log_path, tmp_path, arguments, message):
    shutil.copy(log_path, "a.jsonl")
    (tmp_path / "mine.html").write_text("mine")
    assert message in tonegraph("report", *arguments).refusal
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {
        "a.jsonl": log_path.read_bytes(),
        "mine.html": b"mine",
    }


def test_the_commands_of_the_manual(tonegraph, call, tmp_path):
    (tmp_path / "calls").mkdir()
    for name in ("call.wav", "calls/a.wav"):
        shutil.copy(call, name)
    manual = (Path(__file__).parents[3] / "docs" / "report.md").read_text("utf-8")
    for line in re.search(r"```sh\n(.*?)```", manual, re.DOTALL)[1].splitlines():
        assert tonegraph(*shlex.split(line, comments=True)[1:]).status == 0, line
    assert has_graphs(*sessions_in("calls.html")) and embedded_in("with-sound.html")


def test_segments_keep_their_text_and_their_log_knows_its_audio(tonegraph, short_speech, other_speech):
    soundfile.write("a.wav", np.pad(short_speech, (0, 32_000)), 16_000)
    soundfile.write("other.wav", np.pad(other_speech, (0, 32_000)), 16_000)
    Path("a.csv").write_text("start,end,speaker,text\n0.3,7.6,Ann,Both\n3.3,7.5,Bo,One\n10.6,12.9,Ann,None\n")
    assert tonegraph("report", "a.wav", "--segments", "a.csv", "-o", "a.html").status == 0
    (session,) = sessions_in("a.html")
    assert [speaker["name"] for speaker in session["speakers"]] == ["Ann", "Bo"]
    turns = [
        (turn["start"], turn["text"], bool(turn["emotion"]), "graphs" in turn) for turn in session["turns"]
    ]
    assert turns == [(0.3, "Both", True, True), (3.3, "One", True, True), (10.6, "None", False, False)]
    tonegraph("replay", "a.wav", "--segments", "a.csv", "-o", "a.jsonl")
    assert tonegraph("report", "a.jsonl", "--audio", "a.wav", "-o", "b.html").status == 0
    assert "differs" in tonegraph("report", "a.jsonl", "--audio", "other.wav", "-o", "c.html").refusal


@pytest.mark.parametrize(("option", "passes"), [([], 2), (["--no-hindsight"], 1)])
def test_a_recording_is_analysed_with_hindsight_and_alerts(tonegraph, call, monkeypatch, option, passes):
    streams, stream = [], Monitor.stream
    monkeypatch.setattr(
        Monitor, "stream", lambda *a, **options: streams.append(options) or stream(*a, **options)
    )
    assert tonegraph("report", call, "--end", 3, "--alert", "sad:5", *option, "-o", "a.html").status == 0
    analysing = [options for options in streams if options.get("source") == str(call)]
    assert len(analysing) == passes and bool(analysing[-1]["hindsight"]) == (passes == 2)
    assert analysing[-1]["alerts"] == ("sad:5",)
