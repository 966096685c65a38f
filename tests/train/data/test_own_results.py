import csv

import numpy as np
import pytest
import soundfile
from msgspec.structs import replace

from tonegraph.core.errors import TonegraphError
from tonegraph.stream.formats.writer import open_writer
from tonegraph.train.data.cache import content_key
from tonegraph.train.data.corpus import read_corpus

REPORT = "session,source,utterance,start,end,speaker,speaker_name,channel,emotion,model_emotion,corrected\n"


@pytest.fixture
def study(tmp_path, monkeypatch, save_wav, tone):
    for seed, name in enumerate(["may/a.wav", "june/a.wav", "june/b.wav", "june/-c.wav"]):
        save_wav(tmp_path / "study" / name, tone(200, 1, seed=seed))
    (tmp_path / "downloads").mkdir()
    monkeypatch.chdir(tmp_path / "study")
    return tmp_path / "downloads" / "list.csv"


def write_results(path, events, sources):
    one = replace(events[4], speaker_name=None)
    turns = [
        replace(one, start=0.0, end=0.2),
        replace(one, start=0.2, end=0.4, emotion="uncertain"),
        replace(one, start=0.4, end=0.6, speaker="S2", emotion="sad"),
        replace(one, start=0.6, end=0.8, speaker="S2", speaker_name="Dr Lee"),
        replace(one, start=0.8, end=1.0, speaker="S3", speaker_name="SPEAKER_00"),
        replace(one, start=1.0, end=1.0, emotion=None),
    ]
    with open_writer(path) as writer:
        writer.write([replace(turn, session=name, source=name) for name in sources for turn in turns])


def test_a_numbered_speaker_is_one_recordings_and_a_name_is_everywhere(study, events):
    write_results(study, events, ["may/a.wav", "june/a.wav"])
    clips = read_corpus(study)
    assert [clip.label for clip in clips] == ["angry", None, "sad", "angry", "angry"] * 2
    assert [clip.corrected for clip in clips if clip.label] == [False, True, False, False] * 2
    assert [clip.path.parent.name for clip in clips] == ["may"] * 5 + ["june"] * 5
    assert len({clip.speaker for clip in clips}) == 5
    assert [clip.speaker == "own/dr lee" for clip in clips] == [False, False, True, True, False] * 2
    assert not any(clip.targets for clip in clips)
    assert read_corpus(study, ["valence"])[0].targets == {"valence": -0.62}


def test_the_reports_names_are_found_and_mean_the_same_people(study, events):
    write_results(study, events, ["june/b.wav"])
    ours = read_corpus(study)[0]
    study.write_text(REPORT + "x,b.wav,0,0,0.2,S1,,,sad,angry,1\ny,'-c.wav,0,0,1,S1,'=Jo,,sad,sad,0\n")
    first, second = read_corpus(study)
    assert (first.path, first.speaker, first.corrected) == (ours.path, ours.speaker, True)
    assert (second.path.name, second.listed_as, second.corrected) == ("-c.wav", ("-c.wav", "=Jo"), False)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("x,a.wav,0,0,1,S1,,,sad,sad,0\n", "could be .*june.* or .*may"),
        ("x,b.wav,0,0,1,S1,,,sad,sad,0\ny,b.wav,0,0,1,S1,,,sad,sad,0\n", "two recordings are called b.wav"),
        ("x,b.wav,0,,1,S1,,,sad,sad,0\n", "line 2: the start or the end is empty"),
        ("x,gone.wav,0,0,1,S1,,,sad,sad,0\n", "run this in the folder of the recordings"),
    ],
)
def test_a_recording_or_a_time_is_never_guessed(study, rows, cause):
    study.write_text(REPORT + rows)
    with pytest.raises(TonegraphError, match=cause):
        read_corpus(study)


def test_in_a_manifest_s1_is_a_subject(study):
    with study.open("w", newline="") as file:
        csv.writer(file).writerows([["file", "speaker"], ["may/a.wav", "S1"], ["june/b.wav", "S1"]])
    assert {clip.speaker for clip in read_corpus(study)} == {"own/s1"}


def test_a_row_of_a_stereo_call_is_its_own_side(study, tone):
    sides = np.stack([tone(120, 1), tone(260, 1)], axis=1)
    soundfile.write("call.wav", sides, 16_000, "FLOAT")
    study.write_text(REPORT + "x,call.wav,0,0,1,S1,,1,sad,sad,0\nx,call.wav,1,0,1,S2,,2,sad,sad,0\n")
    clips = read_corpus(study)
    np.testing.assert_allclose(np.stack([clip.audio() for clip in clips], axis=1), sides, atol=1e-6)
    assert content_key(clips[0]) != content_key(clips[1])
