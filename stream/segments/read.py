"""Each recording's segments, from a file or from a folder of files."""

import os
import re
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from ...core.errors import TonegraphError
from ..formats.text import read_text
from .matching import NameMatcher, key
from .rttm import parse_rttm
from .segment import ByRecording, Segment
from .tables import parse_segment_table

# In order of preference among files that agree.
_SUFFIXES = (".textgrid", ".vtt", ".srt", ".csv", ".rttm", ".tsv", ".txt")
# The ids that diarizers write for audio that came without a name.
_UNNAMED = {"", "<na>", "none", "waveform", "stream", "audio", "file"}
_SRT_TIMES = re.compile(r"^[\d:,. ]+-->", re.M)


def read_segments(
    path: str | os.PathLike[str], recording: str | os.PathLike[str] | None = None
) -> list[Segment]:
    """The segments in an RTTM, TextGrid, WebVTT, SRT or CSV file, by start.

    `recording` picks its own from a folder, or from a file that covers several. Raises `TonegraphError`.
    """
    return SegmentSource(path).read(recording)


class SegmentSource:
    """A file or folder of segments. `recordings` are all of a run's, so that none gets another's."""

    def __init__(
        self, path: str | os.PathLike[str], recordings: Iterable[str | os.PathLike[str]] = ()
    ) -> None:
        self._path = Path(path)
        self._recordings = [Path(recording) for recording in recordings]
        self._file: ByRecording | None = None
        if self._path.is_dir():
            files = (file.relative_to(self._path) for file in sorted(self._path.rglob("[!.]*")))
            names = [file.as_posix() for file in files if file.suffix.lower() in _SUFFIXES]
        else:
            self._file = parse_file(self._path)
            names = list(self._file)
        self._matcher = NameMatcher(names, self._recordings)

    def read(self, recording: str | os.PathLike[str] | None) -> list[Segment]:
        """The recording's segments, by start."""
        if recording is None or os.fspath(recording) == "-":
            if self._file is None or len(self._file) > 1:
                raise TonegraphError(f"{self._path} covers several recordings: give one recording's segments")
            segments = next(iter(self._file.values()), [])
        elif self._file is None:
            segments = self._from_folder(Path(recording))
        else:
            segments = self._from_file(self._path, self._file, Path(recording), self._matcher)
        return sorted(segments, key=lambda segment: (segment.start, segment.end))

    def _from_folder(self, recording: Path) -> list[Segment]:
        files = [self._path / name for name in self._names(self._path, self._matcher, recording)]
        if not files:
            raise TonegraphError(
                f"{self._path} has no segments for {recording.name}: add a file such as {recording.stem}.rttm"
            )
        # Whisper leaves a plain transcript, and the same cues in three formats.
        files = [file for file in files if file.suffix.lower() != ".txt"] or files
        files.sort(key=lambda file: _SUFFIXES.index(file.suffix.lower()))
        readings = []
        for file in files:
            named = parse_file(file)
            readings.append(self._from_file(file, named, recording, NameMatcher(named, ())))
            if _times(readings[-1]) != _times(readings[0]):
                raise TonegraphError(
                    f"{files[0]} and {file} give {recording.name} different segments: keep one there"
                )
        return max(readings, key=lambda segments: any(segment.speaker for segment in segments))

    def _from_file(
        self, file: Path, named: ByRecording, recording: Path, matcher: NameMatcher
    ) -> list[Segment]:
        if names := self._names(file, matcher, recording):
            if len(names) > 1:
                raise TonegraphError(
                    f"{file} has {names[0]!r} and {names[1]!r}: keep one for {recording.name}"
                )
            return named[names[0]]
        if len(named) <= 1:
            name, segments = next(iter(named.items()), ("", []))
            by_file_name = NameMatcher([file.name], self._recordings if self._file is not None else ())
            if self._names(file, by_file_name, recording):
                return segments
            if len(self._recordings) > 1:
                raise TonegraphError(
                    f"{file} is for one recording, and nothing says that it is {recording.name}: "
                    "give a folder with a file for each, named like it"
                )
            # An edited copy, such as call_clean.wav, keeps the times of call.
            stem = key(PureWindowsPath(name).stem)
            if key(name) in _UNNAMED or re.match(rf"{re.escape(stem)}[\W_]+[^\W\d_]", key(recording.stem)):
                return segments
        listed = ", ".join(map(repr, list(named)[:3])) + (", …" if len(named) > 3 else "")
        remedy = (
            f"if it is right, name it {recording.stem}{file.suffix}" if len(named) == 1 else "add its turns"
        )
        raise TonegraphError(f"{file} has the segments of {listed}, not of {recording.name}: {remedy}")

    @staticmethod
    def _names(where: Path, matcher: NameMatcher, recording: Path) -> list[str]:
        names = matcher.names_of(recording)
        if names and (rival := matcher.rival(recording, names[0])):
            raise TonegraphError(
                f"{names[0]!r} in {where} could be for {recording} or {rival}: mirror the recordings' folders"
            )
        return names


def parse_file(path: Path) -> ByRecording:
    """What a file holds. Its content decides the format."""
    text = read_text(path)
    head = text[:4096].lstrip()
    if head.startswith('File type = "ooTextFile'):
        from .textgrid import parse_textgrid

        return parse_textgrid(text, path)
    if head.startswith("WEBVTT") or _SRT_TIMES.search(head):
        from .subtitles import parse_subtitles

        return parse_subtitles(text, path, "vtt" if head.startswith("WEBVTT") else "srt")
    if path.suffix.lower() == ".rttm" or re.match(r"(SPEAKER|SPKR-INFO)\s.*<NA>", head):
        return parse_rttm(text, path)
    # Whisper's SRT of a silent recording is empty.
    return {} if not head and path.suffix.lower() == ".srt" else parse_segment_table(text, path)


def _times(segments: list[Segment]) -> list[tuple[int, int]]:
    return sorted((round(1000 * segment.start), round(1000 * segment.end)) for segment in segments)
