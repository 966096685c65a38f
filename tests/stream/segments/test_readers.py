from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from praatio import textgrid
from pyannote.core import Annotation
from pyannote.core import Segment as Span

from tonegraph.core.errors import TonegraphError
from tonegraph.stream.formats.writer import open_writer
from tonegraph.stream.segments.read import read_segments
from tonegraph.stream.segments.segment import Segment, check_fit

FIRST, SECOND = (0.5, 2.25), (2.0, 64.125)
WHOLE = [Segment(*FIRST, "Zoë", "Well, hello."), Segment(*SECOND, "Ben Ode", "Hi")]
NAMES = [Segment(*FIRST, "Zoë"), Segment(*SECOND, "Ben Ode")]
WORDS = [Segment(*FIRST, text="Well, hello."), Segment(*SECOND, text="Hi")]
CSV = 'start,end,speaker,text\n0.5,2.25,Zoë,"Well, hello."\n2,64.125,Ben Ode,Hi\n'
RTTM = "SPEAKER a 1 0.5 1.75 <NA> <NA> Zoë <NA> <NA>\nSPEAKER a 1 2 62.125 <NA> <NA> Ben Ode <NA> <NA>\n"
SRT = "1\n00:00:00,500 --> 00:00:02,250\n{}Well,\nhello.\n\n2\n00:00:02,000 --> 00:01:04,125\n{}Hi\n"
SHORT = (
    'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n70\n<exists>\n2\n'
    '"IntervalTier"\n"Zoë"\n0\n70\n3\n0\n0.5\n""\n0.5\n2.25\n"Well, hello."\n2.25\n70\n""\n'
    '"IntervalTier"\n"Ben Ode"\n0\n64.125\n2\n0\n2\n""\n2\n64.125\n"Hi"'
)
SAMPLES = {
    "spreadsheet": (CSV, WHOLE),
    "german spreadsheet": (
        "Study 4;;;\n\nSpeaker;Start (s);End time;Transcript\n"
        "Ben Ode;2;1:04,125;Hi\n;;;\nZoë;0,5;2,25;Well, hello.\nchecked in May;;;\n",
        WHOLE,
    ),
    "durations in ms": ("onset_ms,Duration (ms),label\n500,1750,Zoë\n2000,62125,Ben Ode\n", NAMES),
    "pandas": (",start,end,speaker\n0,0.5,2.25,Zoë\n1,2.0,64.125,Ben Ode\n", NAMES),
    "rttm": (";; a comment\nSPKR-INFO a 1 <NA> <NA> <NA> unknown Zoë <NA>\n" + RTTM, NAMES),
    "short textgrid": (SHORT, WHOLE),
    "praat table": (
        "tmin\ttier\ttext\ttmax\n0.500000\tZoë\tWell, hello.\t2.250000\n2.000000\tBen Ode\tHi\t64.125000\n",
        WHOLE,
    ),
    "elan": (
        "tx\tZoë\t00:00:00.500\t0.5\t00:00:02.250\t2.25\t00:00:01.750\t1.75\tWell, hello.\n"
        "Ben Ode\t\t00:00:02.000\t2.0\t00:01:04.125\t64.125\t00:01:02.125\t62.125\tHi\n",
        WHOLE,
    ),
    "elan in ms": (
        "tx@Zoë\t500\t2250\tWell, hello.\nft@Zoë\t500\t2250\tHallo\nBen Ode\t2000\t64125\tHi\n",
        WHOLE,
    ),
    "elan with a column a tier": (
        "Begin Time - hh:mm:ss.ms\tBegin Time - ss.msec\tEnd Time - hh:mm:ss.ms\t"
        "End Time - ss.msec\tZoë\tBen Ode\n"
        "00:00:00.500\t0.5\t00:00:02.250\t2.25\tWell, hello.\t\n"
        "00:00:02.000\t2.0\t00:01:04.125\t64.125\t\tHi\n",
        WHOLE,
    ),
    "audacity": ("0.500000\t2.250000\tWell, hello.\n2.000000\t64.125000\tHi\n", WORDS),
    "whisper tsv": ("start\tend\ttext\n500\t2250\tWell, hello.\n2000\t64125\tHi\n", WORDS),
    "whisper srt": (SRT.format("", ""), WORDS),
    "whisper vtt": (
        "WEBVTT\n\n00:00.500 --> 00:02.250\nWell, hello.\n\n00:02.000 --> 01:04.125\nHi\n",
        WORDS,
    ),
    "whisperx": (SRT.format("[Zoë]: ", "[Ben Ode]: "), WHOLE),
    "zoom": (
        "WEBVTT\n\n" + SRT.replace(",", ".").replace("Well.", "Well,").format("Zoë: ", "Ben Ode: "),
        WHOLE,
    ),
    "teams": (
        "WEBVTT\n\nNOTE made up\n\n"
        "5f-9c/12-0\n00:00:00.500 --> 00:00:02.250\n<v Zo&#235;>Well,\nhello.</v>\n\n"
        "5f-9c/13-0\n0:0:2.0 --> 0:1:4.125\n<v Ben Ode>Hi</v>\n",
        WHOLE,
    ),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("segments")

    def read(content, name="a.txt"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_segments(folder / name)

    return read


@pytest.mark.parametrize("name", SAMPLES)
def test_each_tools_file_however_it_was_saved(read, name):
    text, expected = SAMPLES[name]
    suffix = ".rttm" if name == "rttm" else ".txt"
    for encoding, ending in [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-16-be", "\r")]:
        assert read(text.replace("\n", ending).encode(encoding), f"a{suffix}") == expected


def test_pyannotes_own_rttm(read):
    annotation = Annotation("a")
    annotation[Span(*SECOND)], annotation[Span(*FIRST)] = "SPEAKER_01", "SPEAKER_00"
    assert read(annotation.to_rttm()) == [Segment(*FIRST, "SPEAKER_00"), Segment(*SECOND, "SPEAKER_01")]


def test_rttm_channels_count_only_where_they_vary(read):
    assert [s.channel for s in read(RTTM.replace("a 1 2", "a 2 2"))] == [1, 2]
    assert [s.channel for s in read(RTTM.replace("a 1 2", "a 0 2"))] == [2, 1]


@pytest.mark.parametrize("form", ["short_textgrid", "long_textgrid"])
@pytest.mark.parametrize(
    ("tiers", "expected"),
    [
        ({"Zoë": ['a "b"', ""], "phones": ["a", "b"]}, [Segment(0, 1, "Zoë", 'a "b"')]),
        ({"text": ["a", "b"], "Speaker": ["Zoë", ""]}, [Segment(0, 1, "Zoë", "a")]),
        ({"silences": ["silent", "sounding"]}, [Segment(1, 2, None, "sounding")]),
    ],
)
def test_what_a_tier_means(tmp_path, form, tiers, expected):
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.PointTier("bell", [(0.3, "x")], 0, 2))
    for name, labels in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, [(i, i + 1, x) for i, x in enumerate(labels) if x], 0, 2))
    grid.save(str(tmp_path / "a.TextGrid"), form, includeBlankSpaces=True)
    assert read_segments(tmp_path / "a.TextGrid") == expected


def test_text_is_not_taken_for_structure(read):
    assert read(SRT.format("I said: ", ""))[0] == Segment(*FIRST, text="I said: Well, hello.")
    quotes = read('start\tend\ttext\n0\t2000\t"I went\n2000\t3000\thome."\n')
    assert quotes == [Segment(0, 2, text='"I went'), Segment(2, 3, text='home."')]
    assert read("start,end,text\n0,20,a\n20,300,b\n")[1] == Segment(20, 300, text="b")


@pytest.mark.parametrize("format", ["csv", "textgrid", "vtt", "rttm"])
def test_our_own_files_read_back(tmp_path, events, format):
    with open_writer(tmp_path / "a", format) as writer:
        writer.write(events)
    turns = [(s.start, s.end, s.speaker) for s in read_segments(tmp_path / "a")]
    assert turns == [(0.42, 1.0, "Zoë"), (2.05, 2.6, "S2"), (6.2, 6.78, "Zoë")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Just a transcript.\n", "holds no segments"),
        ("start,speaker\n1,a\n", "no end or duration"),
        (CSV.replace("2.25", "0.25"), "line 2: 0.5 s to 0.25 s is no stretch"),
        (CSV.replace("2.25", ""), "line 2: the end is empty"),
        (CSV.replace("0.5", "soon"), "line 2: start is 'soon'"),
        (CSV.replace('hello."', "hello."), "unclosed quote"),
        (CSV.encode("cp1252"), "not UTF-8"),
        (RTTM.replace("62.125", "nan"), "line 2"),
        (RTTM[:-40], "line 2 is no RTTM turn"),
        (SHORT[:-5], "damaged TextGrid"),
        (SRT.replace("00:01:04,125", "later"), "line 6"),
    ],
    ids=lambda value: value[:24],
)
def test_a_file_that_cannot_be_read_names_the_cause(read, content, cause):
    with pytest.raises(TonegraphError, match=cause):
        read(content)


PIECES = st.sampled_from([*",;\t\n\"':-.<>[]\0", "-->", "1e999", "²", "9" * 5_000, "nan"])


@settings(max_examples=400)
@given(
    st.sampled_from(list(SAMPLES)),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), PIECES), max_size=3),
)
def test_a_damaged_file_gives_segments_or_a_clear_error(read, name, edits):
    text = SAMPLES[name][0]
    for share, length, piece in edits:
        place = int(share * len(text))
        text = text[:place] + piece + text[place + length :]
    with suppress(TonegraphError):
        assert all(0 <= segment.start <= segment.end for segment in read(text))


def test_segments_must_fit_the_recording():
    check_fit(NAMES, 63)
    check_fit([Segment(20, 30, text="Whisper's last cue")], 24)
    with pytest.raises(TonegraphError, match=r"run to 64\.1 s, but the recording is 30\.0 s long"):
        check_fit(WHOLE, 30)
    with pytest.raises(TonegraphError, match="in seconds"):
        check_fit([Segment(500, 22_000)], 30)
