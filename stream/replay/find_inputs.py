"""From the paths that a user names to the files to replay."""

import mimetypes
import os
import stat
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple

from ...core.errors import TonegraphError
from ..formats.read_log import is_log
from ..formats.writer import EXTENSIONS
from .byte_source import TELEPHONE_FORMATS, open_local

_AUDIO_EXTENSIONS = {
    ".3gp", ".aac", ".aif", ".aiff", ".amr", ".au", ".avi", ".caf", ".flac", ".m4a", ".m4b", ".m4v", ".mka",
    ".mkv", ".mov", ".mp3", ".mp4", ".mpg", ".oga", ".ogg", ".opus", ".sph", ".w64", ".wav", ".webm", ".wma",
    ".wmv", *TELEPHONE_FORMATS,
}  # fmt: skip
_RAW_EXTENSIONS = {".raw", ".pcm"}
# Results and segments that Python's table of media types lacks.
_DOCUMENT_EXTENSIONS = {".jsonl", ".parquet", ".rttm", ".textgrid"}
# What systems, and folder runs, keep for themselves.
_HOUSEKEEPING = ("._", ".DS_Store", ".tonegraph")

NOT_AUDIO = "not audio"


class Found(NamedTuple):
    """The files in order, what could not be searched, and why each other file was passed over."""

    files: list[str]
    problems: list[TonegraphError]
    passed_over: dict[str, str]


def find_inputs(paths: Sequence[str], raw: bool = False, results: Path | None = None) -> Found:
    """Files as they are named, and each folder's recordings, or else its logs; each of those once.

    Logs in a subfolder that is the run's `results` folder are not inputs.
    """
    found = Found([], [], {})
    named = {path for path in paths if path == "-" or not os.path.isdir(path)}  # noqa: PTH112 ("" is no folder)
    listed = [
        (path, file)
        for path in paths
        for file in ([path] if path in named else _search(path, raw, results, found))
    ]
    places, taken = {place_of(file) for _, file in listed}, set(map(place_of, named))
    for path, file in listed:
        place = place_of(file)
        is_shortcut = (target := os.path.realpath(file)) != place and target in places
        if path in named or not (place in taken or is_shortcut):
            found.files.append(file)
            taken.add(place)
            found.passed_over.pop(file, None)
        elif place not in taken:
            found.passed_over[file] = "a link to another input"
    return found


def place_of(path: str) -> str:
    """Where a file is, however its folder was spelled. A link to a file has a place of its own."""
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)  # noqa: PTH118


def file_kind(path: str | os.PathLike[str]) -> Literal["file", "pipe"] | None:
    """Whether the path names a regular file, something that can be read only once, or nothing readable."""
    if path == "-":
        return "pipe"
    try:
        mode = Path(path).stat().st_mode
    except OSError, ValueError:
        return None
    return "file" if stat.S_ISREG(mode) else None if stat.S_ISDIR(mode) else "pipe"


def is_log_file(path: str | os.PathLike[str]) -> bool:
    """Whether the path is a regular file that holds events. A pipe is left unread."""
    if file_kind(path) != "file":
        return False
    try:
        with open_local(path) as file:
            return is_log(os.fspath(path), file.peek(256))
    except TonegraphError, OSError:
        return False


def _search(folder: str, raw: bool, results: Path | None, found: Found) -> list[str]:
    reasons = {file: _why_not_recording(file, raw) for file in _walk(folder, found)}
    wanted = [file for file, reason in reasons.items() if reason is None]
    if not wanted:
        wanted = _logs(list(reasons), folder, results)
        # A log's other formats are the same results again.
        for log, extension in product(wanted, EXTENSIONS.values()):
            reasons.pop(log.rpartition(".")[0] + extension, None)
    if not wanted:
        found.problems.append(TonegraphError(f"{folder} holds no recordings or logs: check the folder"))
    found.passed_over.update((file, reason) for file, reason in reasons.items() if reason)
    return wanted


def _logs(files: Sequence[str], folder: str, results: Path | None) -> list[str]:
    """Those in JSON Lines, or else the JSON arrays."""
    if results and Path(folder).resolve() in results.resolve().parents:
        files = [file for file in files if results.resolve() not in Path(place_of(file)).parents]
    lines, arrays = ([file for file in files if file.lower().endswith(end)] for end in (".jsonl", ".json"))
    return lines or arrays


def _walk(folder: str, found: Found) -> Iterator[str]:
    """Every visible file, sorted. Links are followed, but no folder is entered twice."""

    def report(error: OSError) -> None:
        found.problems.append(TonegraphError(f"cannot read {error.filename}: {error.strerror}"))

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=report, followlinks=True):
        real = Path(parent).resolve()
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        # Joined as text, which keeps the folder as it was typed.
        paths = {name: os.path.join(parent, name) for name in sorted(names + folders)}  # noqa: PTH118
        hidden = (name for name in paths if name.startswith(".") and not name.startswith(_HOUSEKEEPING))
        found.passed_over.update((paths[name], "hidden") for name in hidden)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (paths[name] for name in sorted(names) if not name.startswith("."))


def _why_not_recording(path: str, raw: bool) -> str | None:
    """An audio extension is enough, so that a damaged recording is reported. Unknown ones go by content."""
    extension = Path(path).suffix.lower()
    if file_kind(path) == "pipe":
        return "a pipe or a device, which is read only when it is named"
    if extension in _AUDIO_EXTENSIONS or (raw and extension in _RAW_EXTENSIONS):
        return None
    media_type = _media_types().get(extension, "application/octet-stream")
    if extension in _DOCUMENT_EXTENSIONS or not media_type.startswith(
        ("audio", "video", "application/octet")
    ):
        return NOT_AUDIO
    from .decoder import Decoder

    try:
        with open_local(path) as file, Decoder(file, path):
            return None
    except TonegraphError:
        return "headerless: give --sample-rate" if extension in _RAW_EXTENSIONS else NOT_AUDIO


@cache
def _media_types() -> dict[str, str]:
    """Python's own table, so that the same folder means the same files on every machine."""
    return mimetypes.MimeTypes().types_map[True]
