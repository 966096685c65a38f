import numpy as np
import pandas
import polars
import pytest
from msgspec.structs import replace

from tonegraph.core.errors import TonegraphError
from tonegraph.stream.events import Alert, Status, Utterance
from tonegraph.stream.formats.table import ROWS, to_table
from tonegraph.stream.formats.writer import open_writer

EMPTY = {
    "emotion": None,
    "confidence": None,
    "probabilities": {},
    "dimensions": {},
    "models": {},
    "features": {},
}


@pytest.fixture
def study(events):
    """An interview with segments, features and an alert, and a recording without speech."""
    settings = {"features": ["pitch_hz"], "dimensions": ["arousal", "valence"], "alerts": ["angry", "sad:10"]}
    first, last = replace(events[0], settings=settings), replace(events[-1], time=20.0)
    one = replace(events[4], embedding=[1.0, 2.0], dimensions={"arousal": 0.0, "valence": 0.5})
    header = {"session": one.session, "seq": 0, "source": one.source}
    alert = Alert(**header, rule="angry", state="raised", speaker="S1", start=2.0, end=5.0)
    return [
        first,
        replace(one, start=0.0, end=1.0, speaker="S3", speaker_name="Cy", text="…", embedding=None, **EMPTY),
        replace(one, start=1.0, end=2.0, emotion="uncertain", text="Hm"),
        replace(
            one, start=2.0, end=5.0, dimensions={"arousal": 0.8, "valence": 0.5}, features={"pitch_hz": 200.0}
        ),
        alert,
        replace(alert, state="cleared"),
        replace(one, start=4.0, end=8.0, speaker="S2", speaker_name=None, emotion="sad"),
        last,
        *(replace(status, session="quiet", source="quiet.wav") for status in (first, last)),
    ]


def written(path, events, rows):
    with open_writer(path, rows=rows) as writer:
        for event in events:
            writer.write([event])
    return path


def test_speaker_rows(study):
    table = to_table([*study, replace(study[1], speaker="unknown", speaker_name=None)], "speaker")
    expected = {
        "speaker_name": ["Cy", "Zoë", None], "utterances": [0, 2, 1], "talk_s": [0, 4, 4],
        "talk_share": [0, 0.5, 0.5], "share_angry": [None, 0.75, 0], "share_uncertain": [None, 0.25, 0],
        "arousal_mean": [None, 0.6, 0], "valence_sd": [None, 0, None], "alerts": [0, 1, 0],
        "alerts_sad:10": [0, 0, 0], "pitch_hz": [None, 200, None], "embedding_1": [None, 2, 2],
    }  # fmt: skip
    assert {name: table[name] for name in expected} == expected
    assert table["arousal_sd"][1] == pytest.approx(np.std([0, 0.8, 0.8, 0.8]), abs=1e-6)


def test_a_recording_without_speech_still_has_its_row(study):
    table = to_table(study, "recording")
    expected = {
        "duration_s": [20, 20], "speakers": [2, 0], "utterances": [3, 0], "talk_s": [8, 0],
        "share_sad": [0.5, None], "arousal_mean": [0.3, None], "alerts": [1, 0],
    }  # fmt: skip
    assert {name: table[name] for name in expected} == expected
    assert {"share_sad", "arousal_mean", "alerts"} < to_table(study[-2:], "recording").keys()


def test_a_speakers_overlapping_segments_count_once(study):
    assert to_table([study[3], replace(study[3], start=3.0, end=4.0)], "speaker")["talk_s"] == [3]


def test_utterance_rows_keep_empty_estimates_text_and_features(study):
    table = to_table(study)
    assert list(table)[-4:] == ["text", "pitch_hz", "embedding_0", "embedding_1"]
    assert table["text"] == ["…", "Hm", None, None]
    assert table["pitch_hz"] == [None, None, 200, None]
    assert table["emotion"][0] is table["p_angry"][0] is table["arousal"][0] is None


@pytest.mark.parametrize("rows", ROWS)
def test_every_way_to_a_table_gives_the_same_one(tmp_path, study, events, rows):
    study = events if rows == "update" else study
    table = to_table(written(tmp_path / "a.jsonl", study, rows), rows)
    assert polars.DataFrame(table).to_dict(as_series=False) == table
    assert polars.read_parquet(written(tmp_path / "a.parquet", study, rows)).to_dict(as_series=False) == table
    from_csv, direct = pandas.read_csv(written(tmp_path / "a.csv", study, rows)), pandas.DataFrame(table)
    assert list(from_csv) == list(direct)
    pandas.testing.assert_frame_equal(
        *(t.dropna(axis=1, how="all") for t in (from_csv, direct)), check_dtype=False
    )


def test_parquet_columns_have_their_types_when_they_are_empty(tmp_path, events):
    quiet = [event for event in events if isinstance(event, Status)]
    full = polars.read_parquet_schema(written(tmp_path / "a.parquet", events, "utterance"))
    assert (
        polars.read_parquet_schema(written(tmp_path / "b.parquet", quiet, "utterance")).items()
        <= full.items()
    )


def test_a_released_log_gives_every_table(log_path, events):
    talk_s = sum(event.end - event.start for event in events if isinstance(event, Utterance))
    assert to_table(log_path, "recording")["talk_s"] == [pytest.approx(talk_s)]
    assert to_table(log_path, "speaker")["speaker"] == ["S1", "S2"]
    with pytest.raises(TonegraphError, match="choose from utterance"):
        to_table(log_path, "person")
