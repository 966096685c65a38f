"""A recording's bytes as the demuxer should see them: with no name, and with a WAV's true length."""

import io
import os
import re
import sys
from dataclasses import dataclass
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
_CONTAINER = re.compile(rb"R(?:IFF|F64)....WAVE|fLaC|OggS|ID3[\2-\4]\0|\x1aE\xdf\xa3|....ftyp", re.DOTALL)


@dataclass(frozen=True)
class RawFormat:
    """The layout of samples that have no header."""

    encoding: str = "s16le"
    sample_rate: int = RATE
    channels: int = 1


def open_local(path: str | os.PathLike[str]) -> io.BufferedReader:
    """Open a path as a file on this machine, however much it looks like a URL."""
    try:
        return Path(path).open("rb")
    except FileNotFoundError as error:
        raise TonegraphError(f"{path} does not exist: check the path") from error
    except (OSError, ValueError) as error:
        raise TonegraphError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error


def has_header(file: io.BufferedReader) -> bool:
    """Whether the file starts as a common container does, and so cannot be raw samples."""
    return _CONTAINER.match(file.peek(12)) is not None


class AudioBytes:
    """Wraps a file or a pipe for PyAV.

    A recorder that crashed, or wrote to a pipe, leaves a wrong length in its WAV header. So the demuxer is
    told to ignore the length, and this reader stops there only if tags follow rather than more samples.
    """

    def __init__(self, file: io.BufferedReader, *, raw: bool = False) -> None:
        self._file = file
        self._position = 0
        self._read_ahead = bytearray()
        self._end = sys.maxsize
        self._stated_end = None if raw else self._find_stated_end()
        self.is_wav = self._stated_end is not None
        if file.seekable():
            self._end = file.seek(0, os.SEEK_END)
            if self._stated_end is not None and self._stated_end < self._end:
                file.seek(self._stated_end)
                self._judge_stated_end()
            self._stated_end = None
            self.seek(0)

    def read(self, size: int) -> bytes:
        """Up to `size` bytes, without waiting for more once some have arrived."""
        if self._position == self._stated_end:
            self._judge_stated_end()
        size = max(0, min(size, (self._stated_end or self._end) - self._position))
        if self._read_ahead:
            data = bytes(self._read_ahead[:size])
            del self._read_ahead[:size]
        else:
            data = self._file.read1(size)
        self._position += len(data)
        return data

    def seekable(self) -> bool:
        return self._file.seekable()

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        """Move, or return -1 as FFmpeg expects when a damaged file points outside itself."""
        target = offset + (0, self._position, self._end)[whence]
        if target < 0:
            return -1
        self._read_ahead.clear()
        self._file.seek(min(target, self._end))
        self._position = target
        return target

    def tell(self) -> int:
        return self._position

    def _take(self, size: int) -> bytes:
        data = self._file.read(size)
        self._read_ahead += data
        return data

    def _find_stated_end(self) -> int | None:
        """Where a WAV header says that the samples end. None for any other file."""
        head = self._take(12)
        if head[:4] not in (b"RIFF", b"RF64", b"BW64") or head[8:] != b"WAVE":
            return None
        long_size = None
        while len(chunk := self._take(8)) == 8:
            size = int.from_bytes(chunk[4:], "little")
            if chunk[:4] == b"data":
                return len(self._read_ahead) + (size if long_size is None else long_size)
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
