"""From the paths that a user names to the files to replay."""

import mimetypes
import os
import stat
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from ...core.errors import TonegraphError
from ..formats.read_log import is_log
from .byte_source import open_local

_AUDIO_EXTENSIONS = {
    ".3gp", ".aac", ".aif", ".aiff", ".amr", ".au", ".avi", ".caf", ".flac", ".m4a", ".m4b", ".mka", ".mkv",
    ".mov", ".mp3", ".mp4", ".oga", ".ogg", ".opus", ".sph", ".w64", ".wav", ".webm", ".wma",
}  # fmt: skip
_RAW_EXTENSIONS = {".raw", ".pcm", ".sln", ".ul", ".ulaw", ".mulaw", ".al", ".alaw"}


class Found(NamedTuple):
    """The files in order, and what could not be searched."""

    files: list[str]
    problems: list[TonegraphError]


def find_inputs(paths: Sequence[str], raw: bool = False) -> Found:
    """Files as they are named, and each folder's recordings, or its logs if it has no recordings."""
    found = Found([], [])
    for path in paths:
        if path == "-" or not os.path.isdir(path):  # noqa: PTH112 (an empty Path would be the current folder)
            found.files.append(path)
            continue
        files = list(_walk(path, found.problems))
        wanted = [file for file in files if _is_recording(file, raw)]
        wanted = wanted or [file for file in files if file.lower().endswith(".jsonl")]
        if not wanted:
            found.problems.append(TonegraphError(f"{path} holds no recordings or logs: check the folder"))
        found.files.extend(wanted)
    return found


def file_kind(path: str | os.PathLike[str]) -> Literal["file", "pipe"] | None:
    """Whether the path names a regular file, something that can be read only once, or nothing readable."""
    if path == "-":
        return "pipe"
    try:
        mode = Path(path).stat().st_mode
    except (OSError, ValueError):
        return None
    return "file" if stat.S_ISREG(mode) else None if stat.S_ISDIR(mode) else "pipe"


def is_log_file(path: str | os.PathLike[str]) -> bool:
    """Whether the path is a regular file that holds events. A pipe is left unread."""
    if file_kind(path) != "file":
        return False
    try:
        with open_local(path) as file:
            return is_log(os.fspath(path), file.peek(256))
    except (TonegraphError, OSError):
        return False


def _walk(folder: str, problems: list[TonegraphError]) -> Iterator[str]:
    """Every visible file, sorted. Links are followed, but no folder is entered twice."""

    def report(error: OSError) -> None:
        problems.append(TonegraphError(f"cannot read {error.filename}: {error.strerror}"))

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=report, followlinks=True):
        real = Path(parent).resolve()
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            path = os.path.join(parent, name)  # noqa: PTH118 (keeps the folder as it was typed)
            # A broken link is kept, to be reported. A named pipe would wait for ever.
            if not name.startswith(".") and file_kind(path) != "pipe":
                yield path


def _is_recording(path: str, raw: bool) -> bool:
    """An audio extension is enough, so that a damaged recording is reported. Unknown ones go by content."""
    extension = Path(path).suffix.lower()
    if raw or extension in _AUDIO_EXTENSIONS:
        return extension in _RAW_EXTENSIONS or not raw
    media_type = _media_types().get(extension, "application/octet-stream")
    if extension == ".jsonl" or not media_type.startswith(("audio", "video", "application/octet-stream")):
        return False
    from .decoder import Decoder

    try:
        with open_local(path) as file, Decoder(file, path):
            return True
    except TonegraphError:
        return False


@cache
def _media_types() -> dict[str, str]:
    """Python's own table, so that the same folder means the same files on every machine."""
    return mimetypes.MimeTypes().types_map[True]
