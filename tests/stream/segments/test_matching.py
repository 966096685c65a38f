import pytest

from tonegraph.core.errors import TonegraphError
from tonegraph.stream.segments.read import SegmentSource, read_segments


def rttm(name, start):
    return f"SPEAKER {name} 1 {start} 1 <NA> <NA> A <NA> <NA>\n"


def srt(start):
    return f"1\n00:00:0{start},000 --> 00:00:0{start + 1},000\nHello\n"


@pytest.fixture
def starts(tmp_path):
    """Each recording's first start, or its error."""

    def starts(files, recordings, given=""):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        source, found = SegmentSource(tmp_path / given, recordings), []
        for recording in recordings:
            try:
                found.append(source.read(recording)[0].start)
            except TonegraphError as error:
                found.append(str(error))
        return found

    return starts


def test_a_folder_is_matched_by_name(starts):
    files = {
        "P 1.RTTM": rttm("waveform", 1), "p10.wav.srt": srt(2), "zoom.transcript.srt": srt(3),
        "may/a.srt": srt(4), "june/a.srt": srt(5), "v1.2.srt": srt(6), "._p10.srt": "junk",
    }  # fmt: skip
    recordings = ["p 1.wav", "p10.wav", "zoom.m4a", "in/may/a.wav", "in/june/a.wav", "v1.2.wav"]
    assert starts(files, recordings) == [1, 2, 3, 4, 5, 6]


def test_no_recording_gets_anothers_segments(starts):
    files = {"may/a.srt": srt(1), "b.srt": srt(2), "c.left.srt": srt(3)}
    found = starts(files, ["may/a.wav", "june/a.wav", "may/b.wav", "june/b.wav", "c.left.wav", "c.wav"])
    assert (found[0], found[4]) == (1, 3)
    assert "no segments for a.wav" in found[1] and "no segments for c.wav" in found[5]
    assert "could be for" in found[2] and "could be for" in found[3]


def test_several_files_for_one_recording_must_agree(starts):
    whispers = {
        "a.srt": srt(1),
        "a.tsv": "start\tend\ttext\n1000\t2000\tHello\n",
        "a.txt": "Hello",
        "a.json": "",
    }
    assert starts(whispers, ["a.wav"]) == [1]
    assert "different segments" in starts({"a.rttm": rttm("a", 2)}, ["a.wav"])[0]


@pytest.mark.parametrize(
    "text",
    [rttm("a_b", 1) + rttm("c", 2), "source,start,end\nin\\a b.wav,1,2\nin/c.flac,2,3\n"],
    ids=["rttm", "csv"],
)
def test_one_file_may_cover_several_recordings(tmp_path, starts, text):
    first, second, third = starts({"all.txt": text}, ["a b.wav", "c.wav", "d.wav"], "all.txt")
    assert (first, second) == (1, 2) and "not of d.wav" in third
    with pytest.raises(TonegraphError, match="several recordings"):
        read_segments(tmp_path / "all.txt")


def test_one_recordings_file_is_not_applied_to_others(starts):
    assert starts({"turns.srt": srt(1)}, ["a.wav"], "turns.srt") == [1]
    first, second = starts({"a.srt": srt(1)}, ["a.wav", "b.wav"], "a.srt")
    assert first == 1 and "is for one recording" in second
    for recording in ("p10.wav", "p1_2.wav"):
        assert "segments of 'p1', not of" in starts({"t.rttm": rttm("p1", 1)}, [recording], "t.rttm")[0]
    assert starts({}, ["p1_clean.wav"], "t.rttm") == [1]
