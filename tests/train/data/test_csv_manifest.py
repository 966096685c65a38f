import csv
import io
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tonegraph.core.errors import TonegraphError
from tonegraph.stream.formats import text as typed_text
from tonegraph.train.data.corpus import read_corpus

CLEAN = "file,speaker,emotion,start,end\nclips/a.wav,José,angry,0.5,1002.25\nclips/b.wav,7,sad,,\n"
EXPECTED = [("clips/a.wav", "own/josé", "angry", 0.5, 1002.25), ("clips/b.wav", "own/7", "sad", None, None)]
SEMICOLONS = CLEAN.replace(",", ";")
VARIANTS = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": SEMICOLONS.replace("0.5", "0,5").replace("1002.25", "1.002,25"),
    "spaced thousands": SEMICOLONS.replace("0.5", "0,5").replace("1002.25", "1\xa0002,25"),
    "separator hint": "sep=;\n" + SEMICOLONS,
    "title, blanks and a note": "Study 4,,,,\n,,,,\n"
    + CLEAN.replace("\nclips/b", "\n\nclips/b")
    + "Total: 2\n",
    "other headers": CLEAN.replace(
        "file,speaker,emotion,start,end", "Path, Speaker ID ,LABEL,Start (s),Stop"
    ),
    "header twice": CLEAN + CLEAN,
    "typed names": CLEAN.replace("José", " JOSE\u0301. ").replace("angry", "Angry\0"),
    "full width": CLEAN.replace("sad", "ｓａｄ").replace("0.5", "０．５"),
    "number as speaker": CLEAN.replace(",7,", ",007.0,"),
    "windows paths": CLEAN.replace("clips/a.wav", "Clips\\A.WAV"),
    "clock times": CLEAN.replace("1002.25", "16:42.25"),
    "missing marks": CLEAN.replace("sad,,", "sad,NA,#N/A"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manifest")
    (folder / "clips").mkdir()
    for name in "ab":
        (folder / "clips" / f"{name}.wav").touch()
    return folder


@pytest.fixture(scope="module")
def read(folder):
    def read(content, targets=None):
        (folder / "list.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_corpus(folder / "list.csv", targets)

    return read


@pytest.mark.parametrize("name", VARIANTS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, folder, name):
    clips = read(VARIANTS[name])
    assert [(c.speaker, c.label, c.start, c.end) for c in clips] == [row[1:] for row in EXPECTED]
    assert all(clip.path.samefile(folder / row[0]) for clip, row in zip(clips, EXPECTED, strict=True))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header row"),
        ("file,speaker,emotion\n", "holds no clips"),
        ("file,emotion\na.wav,sad\n", "no speaker column"),
        ("file,speaker,Speaker\na.wav,1,2\n", "two columns named 'speaker'"),
        (CLEAN.replace("José", ""), "line 2: the speaker is empty"),
        (CLEAN.replace("José", "Doe, Jo"), "line 2: more cells than the header"),
        (CLEAN.replace("0.5", "soon"), "line 2: start is 'soon'"),
        (CLEAN.replace("0.5", "1e999"), "line 2: start is '1e999'"),
        (CLEAN.replace("0.5", "2000"), "no stretch of time"),
        ('file,speaker,arousal\na.wav,1,"1,234"\n', "can be read two ways"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (CLEAN + '"' + "x" * 200_000, "unclosed quote"),
    ],
    ids=lambda value: value[:24],
)
def test_a_file_that_cannot_be_read_names_the_cause(read, content, cause):
    with pytest.raises(TonegraphError, match=cause):
        read(content)


def test_a_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(typed_text, "MAX_BYTES", 10)
    with pytest.raises(TonegraphError, match="larger than"):
        read(CLEAN)


def test_numeric_columns_are_targets_unless_they_are_bookkeeping(read):
    text = "id,file,speaker,age,stress,valence,room\n1,a.wav,x,30,4,-0.5,hall\n2,b.wav,y,41,,1e-1,hall\n"
    assert [clip.targets for clip in read(text)] == [{"stress": 4, "valence": -0.5}, {"valence": 0.1}]
    assert read(text, ["age"])[0].targets == {"age": 30}
    with pytest.raises(TonegraphError, match="no column 'power'"):
        read(text, ["power"])


def test_beside_emotions_only_the_usual_dimensions_are_targets(read):
    (clip,) = read("file,speaker,emotion,votes,arousal\na.wav,x,sad,9,2\n")
    assert (clip.targets, clip.extra) == ({"arousal": 2}, {"votes": "9"})


def test_a_published_speaker_keeps_one_name_and_a_corpus_column_parts_namesakes(read):
    clips = read("file,speaker,emotion,corpus\n03a01Wa.wav,Bob,x,\na.wav,Bob,x,\nb.wav,Bob,x,Pilot\n")
    assert [clip.speaker for clip in clips] == ["emodb/03", "own/bob", "pilot/bob"]


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=5), st.sampled_from(",;\t"), st.sampled_from(".,"))
def test_numbers_survive_any_separator_and_decimal_mark(read, values, separator, mark):
    text = io.StringIO()
    rows = [[f"{i}.wav", "x", f"{value:.2f}".replace(".", mark)] for i, value in enumerate(values)]
    csv.writer(text, delimiter=separator).writerows([["file", "speaker", "arousal"], *rows])
    assert [clip.targets["arousal"] for clip in read(text.getvalue())] == [round(v, 2) for v in values]


PIECES = st.sampled_from([*",;\t\n\r\"'./\\:-0\0", "..", "1e9", "²", "9" * 5_000, "03a01Wa", "file", "nan"])


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.integers(0, 6), PIECES | st.text()), max_size=4))
def test_a_damaged_file_gives_clips_or_a_clear_error(read, edits):
    text = CLEAN
    for place, length, piece in edits:
        text = text[:place] + piece + text[place + length :]
    with suppress(TonegraphError):
        assert all(clip.speaker and (clip.start or 0) >= 0 for clip in read(text))
