"""A recording's bytes as the demuxer should see them: with no name, and with a WAV's true length."""

import io
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from ...core.errors import TonegraphError
from ...core.timing import RATE

_MAX_HEADER_BYTES = 16 << 20
_TRAILER_BYTES = 9
# After an optional pad byte: a chunk of under 64 MB, a tag that a music library appended, or nothing.
# Another WAV, as `cat` joins them, is more audio.
_TRAILER = re.compile(
    rb".?(?:(?!RIFF)[A-Za-z_][\w ]{3}...[\0-\3]|ID3[\2-\4]|APETAGEX)|\0?(?:TAG|\Z)", re.DOTALL
)
_CONTAINER = re.compile(
    rb"(?:R(?:IFF|F64)|BW64)....(?:WAVE|AVI )|riff\x2e\x91|FORM....AIF|\.snd|caff|NIST_1A|fLaC|OggS|wvpk|"
    rb"ID3[\2-\4]\0|#!AMR|\x30\x26\xb2\x75|\x1aE\xdf\xa3|FLV\x01|....ftyp",
    re.DOTALL,
)
# These begin with a mark so short that raw samples often have it too.
_UNMARKED_CONTAINERS = {".mp3", ".mp2", ".aac", ".ac3", ".ts", ".mpg"}
_FIRST_OGG_PAGE = b"OggS\0\2" + bytes(8)
_SCAN_BYTES = 1 << 20


@dataclass(frozen=True)
class RawFormat:
    """The layout of samples that have no header. With no `encoding`, the extension's is used, or s16le."""

    encoding: str | None = None
    sample_rate: int = RATE
    channels: int = 1


# Bare codecs, whose rate is fixed.
CODECS = {"gsm", "g722"}
# What phone systems mean by these extensions.
TELEPHONE_FORMATS = {
    ".gsm": RawFormat("gsm", 8_000),
    **dict.fromkeys((".g722", ".722"), RawFormat("g722")),
    **dict.fromkeys((".ul", ".ulaw", ".mulaw"), RawFormat("mulaw", 8_000)),
    **dict.fromkeys((".al", ".alaw"), RawFormat("alaw", 8_000)),
    ".sln": RawFormat("s16le", 8_000),
    ".sln16": RawFormat("s16le"),
}


def open_local(path: str | os.PathLike[str]) -> io.BufferedReader:
    """Open a path as a file on this machine, however much it looks like a URL."""
    try:
        return Path(path).open("rb")
    except FileNotFoundError as error:
        raise TonegraphError(f"{path} does not exist: check the path") from error
    except (OSError, ValueError) as error:
        raise TonegraphError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error


def has_header(file: io.BufferedReader) -> bool:
    """Whether the file starts as a container does, and so cannot be raw samples."""
    return _CONTAINER.match(file.peek(12)) is not None


def headerless_format(file: io.BufferedReader, name: str, given: RawFormat | None) -> RawFormat | None:
    """How to read a file that has no header, from its name and the user's word. None if it has one."""
    extension = Path(name).suffix.lower()
    if has_header(file) or extension in _UNMARKED_CONTAINERS:
        return None
    usual = TELEPHONE_FORMATS.get(extension)
    if given is None or (usual and usual.encoding in CODECS):
        return usual
    return replace(given, encoding=given.encoding or (usual.encoding if usual else "s16le"))


def joined_parts(file: io.BufferedReader) -> list[range]:
    """The bytes of each whole Ogg or WAV file that a seekable file was joined from. Most have one part."""
    size = file.seek(0, os.SEEK_END)
    starts = _ogg_starts(file, size) if _read_at(file, 0, 4) == b"OggS" else _wav_starts(file)
    return [range(start, end) for start, end in pairwise([*sorted({0, *starts}), size])]


def _ogg_starts(file: io.BufferedReader, size: int) -> Iterator[int]:
    page_end = None
    for offset in range(0, size, _SCAN_BYTES):
        chunk = _read_at(file, offset, _SCAN_BYTES + len(_FIRST_OGG_PAGE) - 1)
        for at in (offset + match.start() for match in re.finditer(_FIRST_OGG_PAGE, chunk)):
            # The first pages of a part's tracks follow one another.
            if at != page_end:
                yield at
            segments = _read_at(file, at + 27, sum(_read_at(file, at + 26, 1)))
            page_end = at + 27 + len(segments) + sum(segments)


def _wav_starts(file: io.BufferedReader) -> Iterator[int]:
    at = 0
    while (head := _read_at(file, at, 12))[:4] + head[8:] == b"RIFFWAVE":
        yield at
        size = int.from_bytes(head[4:8], "little")
        at += 8 + size + size % 2


def _read_at(file: io.BufferedReader, offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(size)


class AudioBytes:
    """Wraps a `part` of a file, or a pipe, for PyAV.

    A recorder that crashed, or wrote to a pipe, leaves a wrong length in its WAV header. So the demuxer is
    told to ignore the length, and this reader stops there only if tags follow rather than more samples.
    """

    def __init__(self, file: io.BufferedReader, part: range | None, *, raw: bool = False) -> None:
        self._file, self._seekable = file, part is not None
        self._start, self._end = (0, sys.maxsize) if part is None else (part.start, len(part))
        self._position = 0
        self._read_ahead = bytearray()
        self._samples = None if raw else self._find_samples()
        self._stated_end = None if self._samples is None else self._samples.stop
        self.is_wav = self._samples is not None
        if self._seekable:
            if self._stated_end is not None and self._stated_end < self._end:
                self.seek(self._stated_end)
                self._judge_stated_end()
            self._stated_end = None
            self.seek(0)

    @property
    def share_present(self) -> float:
        """How much there is of the samples that a WAV header states; of a pipe, how much so far."""
        stated = self._samples.stop - self._samples.start if self._samples else 0
        # A recorder that does not know the length writes about the largest that 31 or 32 bits hold.
        if not self._samples or (stated + (1 << 17)) % (1 << 31) < 1 << 18 < stated:
            return 1.0
        return min(1.0, ((self._end if self._seekable else self._position) - self._samples.start) / stated)

    def read(self, size: int) -> bytes:
        """Up to `size` bytes, without waiting for more once some have arrived."""
        if self._position == self._stated_end:
            self._judge_stated_end()
        size = max(0, min(size, (self._stated_end or self._end) - self._position))
        if self._read_ahead:
            data = bytes(self._read_ahead[:size])
            del self._read_ahead[:size]
        else:
            data = self._at(self._position).read1(size)
        self._position += len(data)
        return data

    def seekable(self) -> bool:
        return self._seekable

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        """Move, or return -1 as FFmpeg expects when a damaged file points outside itself."""
        target = offset + (0, self._position, self._end)[whence]
        if target < 0:
            return -1
        self._read_ahead.clear()
        self._position = target
        return target

    def tell(self) -> int:
        return self._position

    def _take(self, size: int) -> bytes:
        data = self._at(self._position + len(self._read_ahead)).read(size)
        self._read_ahead += data
        return data

    def _at(self, position: int) -> io.BufferedReader:
        """Other readers may have moved a file since."""
        if self._seekable:
            self._file.seek(self._start + min(position, self._end))
        return self._file

    def _find_samples(self) -> range | None:
        """Where a WAV header says that the samples are. None for any other file."""
        head = self._take(12)
        if head[:4] not in (b"RIFF", b"RF64", b"BW64") or head[8:] != b"WAVE":
            return None
        long_size = None
        while len(chunk := self._take(8)) == 8:
            size = int.from_bytes(chunk[4:], "little")
            if chunk[:4] == b"data":
                start = len(self._read_ahead)
                return range(start, start + (size if long_size is None else long_size))
            if len(self._read_ahead) + size > _MAX_HEADER_BYTES or not chunk[:4].strip(b"\0"):
                break
            body = self._take(size + size % 2)
            if chunk[:4] == b"ds64":
                long_size = int.from_bytes(body[8:16], "little")
        return None

    def _judge_stated_end(self) -> None:
        if self._stated_end is not None and _TRAILER.match(self._take(_TRAILER_BYTES)):
            self._end = self._stated_end
        self._stated_end = None
