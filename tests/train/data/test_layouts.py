import shutil
from collections import Counter

import pytest

from tonegraph.core.errors import TonegraphError
from tonegraph.train.data.corpus import read_corpus


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


@pytest.mark.parametrize(
    ("name", "speaker", "label"),
    [
        ("wav/03a01Wa.wav", "emodb/03", "angry"),
        ("wav/16b10Lb.WAV", "emodb/16", "bored"),
        ("wav/08a02Ab.wav", "emodb/08", "fearful"),
        ("wav/09b03Ed.wav", "emodb/09", "disgusted"),
        ("wav/09b03Fd.wav", "emodb/09", "happy"),
        ("AudioWAV/1001_DFA_FEA_XX.wav", "crema-d/1001", "fearful"),
        ("AudioWAV/1040_ITH_SAD_X.wav", "crema-d/1040", "sad"),
        ("anger/a01 (1).wav", "aesdd/1", "angry"),
        ("sadness/s05 (01).wav", "aesdd/1", "sad"),
        ("happiness/h15 (5)b.wav", "aesdd/5", "happy"),
        ("DEMOS/NP_f_01_col07b.wav", "demos/f_01", "guilty"),
        ("DEMOS/PR_m_27_gio03a.wav", "demos/m_27", "happy"),
        ("DEMOS/NP_m_27_pau01c.wav", "demos/m_27", "fearful"),
        ("DEMOS/NP_m_27_rab02.wav", "demos/m_27", "angry"),
        ("DEMOS/NP_m_27_sor02.wav", "demos/m_27", "surprised"),
        ("DEMOS/NP_m_27_tri02.wav", "demos/m_27", "sad"),
        ("NEU/f_01_neu01.wav", "demos/f_01", "neutral"),
        ("Actor_12/03-01-02-01-02-01-12.wav", "ravdess/12", "calm"),
        ("x/03-01-08-01-02-01-12.wav", "ravdess/12", "surprised"),
        ("x/03-01-02-01-03-01-12.wav", "banglaser/12", "sad"),
        ("holiday/a01 (2).wav", "file/holiday/a01 (2)", None),
    ],
)
def test_a_published_name_gives_speaker_and_label(tmp_path, name, speaker, label):
    (clip,) = read_corpus(touch(tmp_path, name))
    assert (clip.speaker, clip.label) == (speaker, label)


def test_copies_song_and_hidden_files_are_left_out(tmp_path):
    kept = ["Actor_01/03-01-06-01-01-01-01.wav", "AudioWAV/1001_DFA_ANG_XX.wav"]
    others = [f"again/{kept[0]}", "Actor_01/03-02-06-01-01-01-01.wav", "AudioMP3/1001_DFA_ANG_XX.mp3"]
    touch(tmp_path, *kept, *others, "__MACOSX/._03a01Wa.wav", "notes.txt")
    assert [clip.path for clip in read_corpus(tmp_path)] == [tmp_path / name for name in kept]


def test_a_name_that_two_corpora_read_differently_is_refused(tmp_path):
    with pytest.raises(TonegraphError, match="RAVDESS's or BanglaSER's"):
        read_corpus(touch(tmp_path, "03-01-02-01-01-01-01.wav"))


@pytest.mark.parametrize("name", ["emodb", "aesdd", "ravdess", "crema-d", "banglaser"])
def test_the_names_of_real_corpora_agree_with_their_manifests(data, tmp_path, name):
    lines = [line.split(",") for line in (data / name / "manifest.csv").read_text().splitlines()[1:]][::7]
    clips = read_corpus(touch(tmp_path / name, *(cells[0] for cells in lines)))
    found = Counter((int(clip.speaker.partition("/")[2]), clip.label) for clip in clips)
    assert found == Counter((int(cells[1]), cells[2]) for cells in lines)


def test_sewa_has_splits_and_a_rating_every_100_ms(sewa):
    clips = {clip.speaker: clip for clip in read_corpus(sewa)}
    assert Counter(clip.split for clip in clips.values()) == {"train": 3, "validation": 2, None: 1}
    traces = clips["sewa/train_de_01"].traces
    assert {name: len(trace) for name, trace in traces.items()} == dict.fromkeys(traces, 120)
    assert [traces[name][20] for name in ("arousal", "valence", "liking")] == pytest.approx(
        [0.673177, -0.336588, 0.1], abs=1e-5
    )
    assert not clips["sewa/test_de_01"].targets
    assert {name for clip in read_corpus(sewa, ["liking"]) for name in clip.traces} == {"liking"}
    with pytest.raises(TonegraphError, match="no ratings of 'power'"):
        read_corpus(sewa, ["power"])


def test_anyones_ratings_in_that_layout_are_put_on_the_grid(tmp_path):
    touch(tmp_path, "audio/Mia.flac", "audio/Mia.mp3", "labels/Mia.csv")
    (tmp_path / "labels/Mia.csv").write_text("Time (s);Stress\n0,4;5\n0;1\n")
    (clip,) = read_corpus(tmp_path)
    assert (clip.speaker, clip.split, clip.path.suffix) == ("own/mia", None, ".flac")
    assert clip.traces["stress"].tolist() == pytest.approx([1, 2, 3, 4, 5])


def test_timestamps_that_cannot_be_seconds_are_refused(sewa, tmp_path):
    copy = shutil.copytree(sewa, tmp_path / "copy")
    (copy / "labels/Train_DE_01.csv").write_text("name;timestamp;arousal\n'x';1700000000;0.5\n")
    with pytest.raises(TonegraphError, match="give timestamps in seconds"):
        read_corpus(copy)


@pytest.mark.parametrize(("name", "cause"), [("absent", "does not exist"), (".", "holds no clips")])
def test_no_corpus_is_one_error(tmp_path, name, cause):
    with pytest.raises(TonegraphError, match=cause):
        read_corpus(tmp_path / name)
