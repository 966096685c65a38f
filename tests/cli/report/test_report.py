import base64
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from msgspec.structs import replace

from support.browser import CHROMIUM, Browser
from tonegraph.core import MEASURES, graph_measures
from tonegraph.stream import Status, Update, Utterance, open_writer


def data_of(path):
    return json.loads(re.search(r'application/json">(.*?)</script>', Path(path).read_text("utf-8"))[1])


def save(events, name="a.jsonl"):
    with open_writer(name) as writer:
        writer.write(events)
    return name


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("needs Chromium or Chrome")
    tab = Browser(tmp_path_factory.mktemp("chromium"))
    yield tab
    tab.close()


def test_shares_and_moments(tonegraph, log_path):
    result = tonegraph("report", log_path, "--output", "a.html")
    assert result.status == 0 and "--audio" in result.err
    (session,) = data_of("a.html")
    assert session["speakers"]["S1"] == {
        "name": "Zoë",
        "seconds": pytest.approx({"angry": 0.58, "sad": 0.58}),
    }
    assert [session["turns"][index]["emotion"] for index in session["moments"]] == ["angry", "sad"]
    assert session["turns"][0]["trace"] == [[time, 0.71, -0.62] for time in (0.5, 0.7, 0.9)]


def test_audio_and_its_log_give_the_same_page(tonegraph, call, tmp_path):
    shutil.copy(call, "a.wav")
    tonegraph("replay", "a.wav", "--output", "a.jsonl")
    assert tonegraph("report", "a.wav", "--output", "audio.html").status == 0
    assert tonegraph("report", "a.jsonl", "--output", "beside.html").status == 0
    (tmp_path / "a.wav").rename("moved.wav")
    assert tonegraph("report", "a.jsonl", "--audio", "moved.wav", "--output", "named.html").status == 0
    (session,) = data_of("audio.html")
    assert [session] == data_of("beside.html") == data_of("named.html")
    assert session["turns"] and all(base64.b64decode(turn["graphs"]["edges"]) for turn in session["turns"])

    soundfile.write("a.wav", np.zeros(16_000), 16_000)
    tonegraph("report", "a.jsonl", "--output", "namesake.html")
    assert not any("graphs" in turn for turn in data_of("namesake.html")[0]["turns"])
    assert "shorter than the log" in tonegraph("report", "a.jsonl", "--audio", "a.wav", "-o", "x.html").err


@pytest.mark.parametrize("start", [0, 1.13])
def test_the_graphs_drawn_are_those_that_were_measured(tonegraph, short_speech, start):
    soundfile.write("a.wav", np.stack([short_speech, np.roll(short_speech, 21_000)], 1), 16_000)
    tonegraph("report", "a.wav", "--split-channels", "--start", start, "--output", "a.html")
    # In the first hop, the monitor's DC filter had not settled.
    turns = [turn for turn in data_of("a.html")[0]["turns"] if turn["start"] >= start + 0.2]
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


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.jsonl", "-o", "mine.html"], "--overwrite"),
        (["a.jsonl", "-o", "a.jsonl", "--overwrite"], "is also an input"),
        (["mine.html", "-o", "b.html"], "is not audio"),
        (["gone.jsonl", "-o", "b.html"], "does not exist"),
        ([".", "-o", "b.html"], "is a folder"),
        (["a.jsonl", "--audio", "gone.wav", "-o", "b.html"], "does not exist"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(tonegraph, log_path, tmp_path, arguments, message):
    shutil.copy(log_path, "a.jsonl")
    (tmp_path / "mine.html").write_text("mine")
    result = tonegraph("report", *arguments)
    assert result.status == 1 and message in result.err and result.err.count("\n") == 1
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {
        "a.jsonl": log_path.read_bytes(),
        "mine.html": b"mine",
    }


def test_the_page_draws_both_graphs_and_loads_nothing(tonegraph, browser, call, tmp_path):
    tonegraph("report", call, "--output", "a.html")
    browser.open(tmp_path / "a.html")
    for canvas in ("timeline", "visibility", "correlation"):
        pixels = f"byId('{canvas}').getContext('2d').getImageData(0, 0, 200, 200).data"
        assert browser.run(f"new Set(new Uint32Array({pixels}.buffer)).size") > 3, canvas
    assert (browser.problems, browser.requests) == ([], [(tmp_path / "a.html").as_uri()])


def test_names_stay_text(tonegraph, browser, events, tmp_path):
    name = "</script><img src=x><!--<script>$style"
    renamed = {"speaker": "__proto__", "speaker_name": name, "emotion": name, "dimensions": {name: 1.0}}
    save([replace(e, source=name, **(renamed if isinstance(e, Utterance) else {})) for e in events])
    tonegraph("report", "a.jsonl", "--output", "a.html")
    browser.open(tmp_path / "a.html")
    assert browser.text("source") == name and browser.text("chosen").count(name) == 2
    assert (browser.run("document.images.length"), browser.problems) == (0, [])


def test_a_silent_recording_beside_one_with_speech(tonegraph, browser, events, tmp_path):
    save([replace(e, session="quiet") for e in events if isinstance(e, Status)] + events)
    tonegraph("report", "a.jsonl", "--output", "a.html")
    browser.open(tmp_path / "a.html")
    assert "No speech" in browser.run("document.body.innerText")
    browser.run("byId('sessions').value = 1; byId('sessions').dispatchEvent(new Event('change'))")
    assert "Zoë · angry (80%)" in browser.text("chosen") and browser.problems == []


def test_one_outburst_in_two_hours_can_be_found_and_chosen(tonegraph, browser, events, tmp_path):
    angry, calm = [event for event in events if isinstance(event, Utterance)][:2]
    update = next(event for event in events if isinstance(event, Update))
    long = []
    for index, start in enumerate(range(0, 7200, 4)):
        hops = (start + hop / 5 for hop in range(15))
        long += [replace(update, start=at, end=at + 0.2, utterance=index) for at in hops]
        long.append(replace(angry if start == 5000 else calm, start=start, end=start + 3, utterance=index))
    tonegraph("report", save([events[0], *long, replace(events[-1], time=7200)]), "--output", "a.html")
    assert (tmp_path / "a.html").stat().st_size < 2 << 20
    browser.open(tmp_path / "a.html")
    assert "1800 utterances" in browser.text("facts")

    browser.run("document.querySelector('#moments button').click()")
    assert "1:23:20.0–1:23:23.0 · Zoë · angry" in browser.text("chosen")
    box = browser.run("byId('timeline').getBoundingClientRect().toJSON()")
    browser.click(box["x"] + browser.run("timeline.xOf(5009.5)"), box["y"] + 35)
    assert "1:23:28.0–1:23:31.0 · S2 · neutral" in browser.text("chosen")
    browser.call("Input.dispatchKeyEvent", type="keyDown", key="ArrowLeft")
    assert browser.text("chosen").startswith("1:23:24.0") and browser.problems == []
