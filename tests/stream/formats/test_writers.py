import csv
import html
from pathlib import Path

import pytest
import webvtt
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from praatio import textgrid
from pyannote.database.util import load_rttm

from tonegraph.core.errors import TonegraphError
from tonegraph.stream.events import Alert, Mark, Status, Utterance
from tonegraph.stream.formats.read_log import read_log
from tonegraph.stream.formats.writer import EXTENSIONS, open_writer
from tonegraph.stream.segments.read import read_segments

AWKWARD = '=cmd|"x" <b>&-->\n[é]'


def write(path, events, **options):
    with open_writer(path, **options) as writer:
        for event in events:
            writer.write([event])
    return path


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def tiers(path):
    grid = textgrid.openTextgrid(str(path), includeEmptyIntervals=False, reportingMode="error")
    return {tier.name: [tuple(entry) for entry in tier.entries] for tier in grid.tiers}


def changed(events, **fields):
    return [replace(event, **fields) if isinstance(event, Utterance) else event for event in events]


def test_json_lines_are_lossless_and_on_disk_before_closing(tmp_path, events):
    with open_writer(tmp_path / "a.jsonl") as writer:
        writer.write(events)
        assert list(read_log(tmp_path / "a.jsonl")) == events


def test_csv(tmp_path, events):
    first, second, _ = rows(write(tmp_path / "a.csv", events))
    expected = {
        "source": "calls/entretien [1] é.wav", "speaker": "S1", "speaker_name": "Zoë", "start": "0.42",
        "emotion": "angry", "p_angry": "0.8", "valence": "-0.62", "gnn_emotion": "angry",
        "visibility_degree": "0.25",
    }  # fmt: skip
    assert {name: first[name] for name in expected} == expected
    assert second["speaker_name"] == second["channel"] == ""
    updates = rows(write(tmp_path / "b.csv", events, rows="update"))
    assert [row["end"] for row in updates[:4]] == ["0.6", "0.8", "1.0", "2.2"] and len(updates) == 9


@pytest.mark.parametrize("text", ["=1+1", "+1", "-2.wav", "@SUM(A1)", "\t=1", "\r=1", " =1", AWKWARD])
def test_csv_text_is_never_a_formula(tmp_path, events, text):
    hostile = changed(events, source=text, speaker_name=text, emotion=text, dimensions={text: -0.5})
    row = rows(write(tmp_path / "a.csv", hostile))[0]
    assert row["source"][0] == row["speaker_name"][0] == row["emotion"][0] == "'"
    assert row[row["source"]] == "-0.5"


def test_csv_text_is_no_formula_where_semicolons_separate(tmp_path, events):
    row = rows(write(tmp_path / "a.csv", changed(events, text='so;=cmd|x;"@A1 ;-) well; - no')))[0]
    assert row["text"] == """so;'=cmd|x;"'@A1 ;-) well; - no"""
    assert read_segments(tmp_path / "a.csv")[0].text == 'so;=cmd|x;"@A1 ;-) well; - no'


def test_csv_keeps_a_target_that_is_named_like_a_column(tmp_path, events):
    row = rows(write(tmp_path / "a.csv", changed(events, dimensions={"confidence": -0.5})))[0]
    assert (row["confidence"], row["dimension_confidence"]) == ("0.8", "-0.5")


def test_csv_drops_no_column_silently(tmp_path, events):
    with pytest.raises(TonegraphError, match="p_bored"):
        write(tmp_path / "a.csv", events + changed(events, probabilities={"bored": 1.0}))


def test_textgrid(tmp_path, events):
    assert tiers(write(tmp_path / "a.textGRID", events)) == {
        "Zoë": [(0.42, 1.0, "angry"), (6.2, 6.78, "sad")],
        "S2": [(2.05, 2.6, "neutral")],
    }


@given(spans=st.lists(st.tuples(st.floats(0, 20), st.floats(0, 3), st.sampled_from("AB")), max_size=8))
def test_textgrid_tiers_tile_the_recording(tmp_path_factory, events, spans):
    spoken = [replace(events[4], start=a, end=a + n, speaker=who) for a, n, who in spans]
    path = write(tmp_path_factory.mktemp("grid") / "a.TextGrid", [events[0], *spoken, events[-1]])
    grid = textgrid.openTextgrid(str(path), includeEmptyIntervals=True, reportingMode="error")
    for tier in grid.tiers:
        assert [0, *(entry.end for entry in tier.entries)] == [
            *(e.start for e in tier.entries),
            grid.maxTimestamp,
        ]


def test_webvtt_is_in_order_of_start(tmp_path, events):
    late = replace(events[4], start=3723.004, end=3724.0, confidence=None, emotion=None)
    captions = webvtt.read(write(tmp_path / "a.vtt", [late, *events]))
    assert [(cue.start, cue.end, cue.voice, cue.text) for cue in captions] == [
        ("00:00:00.420", "00:00:01.000", "Zoë", "Zoë: angry (80%)"),
        ("00:00:02.050", "00:00:02.600", "S2", "S2: neutral (60%)"),
        ("00:00:06.200", "00:00:06.780", "Zoë", "Zoë: sad (70%)"),
        ("01:02:03.004", "01:02:04.000", "Zoë", "Zoë: speech"),
    ]


def test_srt_shows_text_as_text(tmp_path, events):
    cues = webvtt.from_srt(write(tmp_path / "a.srt", changed(events, text="<i>so</i> 0:0:1,0 --> 0:0:2,0")))
    assert [cue.start for cue in cues] == ["00:00:00.420", "00:00:02.050", "00:00:06.200"]
    assert cues[0].text.replace("\u2060", "") == "Zoë: angry (80%)\n<i>so</i> 0:0:1,0 --> 0:0:2,0"


def test_textgrid_keeps_overlapping_and_empty_segments_and_their_text(tmp_path, events):
    inside = replace(events[4], start=0.5, end=0.6, emotion=None, probabilities={}, dimensions={})
    assert tiers(write(tmp_path / "a.TextGrid", [replace(events[4], text="Hi"), inside])) == {
        "Zoë": [(0.42, 1.0, "angry")],
        "text@Zoë": [(0.42, 1.0, "Hi")],
        "overlap@Zoë": [(0.5, 0.6, "no speech")],
    }


@pytest.mark.parametrize("format", sorted(EXTENSIONS.keys() - {"json", "jsonl"}))
def test_alerts_and_marks_change_no_utterances_file(tmp_path, events, format):
    header = {"session": events[0].session, "seq": 0, "source": events[0].source}
    alert = Alert(**header, rule="angry", state="raised", speaker="S1", start=0.5, end=1.0)
    more = [*events[:5], alert, Mark(**header, time=2.0), *events[5:]]
    with_them = write(tmp_path / "a", more, format=format).read_bytes()
    assert with_them == write(tmp_path / "b", events, format=format).read_bytes()


def test_rttm_keeps_recordings_of_one_name_apart(tmp_path, events):
    again = [replace(event, session="other", source="b/entretien [1] é.flac") for event in events]
    files = load_rttm(write(tmp_path / "a.rttm", events + again))
    assert sorted(files) == ["entretien_[1]_é", "entretien_[1]_é-2"]
    turns = [(s.start, round(s.end, 3), who) for s, _, who in files["entretien_[1]_é"].itertracks(True)]
    assert turns == [(0.42, 1.0, "Zoë"), (2.05, 2.6, "S2"), (6.2, 6.78, "Zoë")]


def test_awkward_and_repeated_names_survive(tmp_path, events):
    events, name = changed(events, speaker_name=AWKWARD), AWKWARD.replace("\n", " ")
    assert list(tiers(write(tmp_path / "a.TextGrid", events))) == [name, f"{name}-2"]
    assert html.unescape(webvtt.read(write(tmp_path / "a.vtt", events))[0].text) == f"{name}: angry (80%)"
    (annotation,) = load_rttm(write(tmp_path / "a.rttm", events)).values()
    assert (len(annotation), len(annotation.labels())) == (3, 2)


def test_no_speech_still_gives_valid_files(tmp_path, events):
    quiet = [event for event in events if isinstance(event, Status)]
    assert "p_angry" in write(tmp_path / "a.csv", quiet).read_text("utf-8")
    assert tiers(write(tmp_path / "a.TextGrid", quiet)) == {"no speech": []}
    assert len(webvtt.read(write(tmp_path / "a.vtt", quiet))) == 0


def test_an_interrupted_run_completes_its_file(tmp_path, events):
    with pytest.raises(KeyboardInterrupt), open_writer(tmp_path / "a.TextGrid") as writer:
        writer.write(events[:5])
        raise KeyboardInterrupt
    assert tiers(tmp_path / "a.TextGrid") == {"Zoë": [(0.42, 1.0, "angry")]}


def test_nothing_is_replaced_unasked(tmp_path, events):
    path = tmp_path / "a.txt"
    path.write_text("mine")
    with pytest.raises(TonegraphError, match="--format"):
        open_writer(path, overwrite=True)
    with pytest.raises(TonegraphError, match="--overwrite"):
        open_writer(path, "csv")
    assert path.read_text() == "mine"
    assert len(rows(write(path, events, format="CSV", overwrite=True))) == 3


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("format", EXTENSIONS)
def test_a_full_disk_is_an_error(events, format):
    with pytest.raises(TonegraphError, match="No space left"):
        write(Path("/dev/full"), events, format=format)
