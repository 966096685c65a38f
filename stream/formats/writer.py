"""Output files: which format a name means, and writing that neither replaces nor loses anything."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from ...core.errors import TonegraphError
from ...core.extras import require_extra
from ..events import Event
from .base import Formatter, JsonArray, JsonLines
from .csv_rows import Csv
from .rttm import Rttm
from .subtitles import Srt, WebVtt
from .table import new_rows
from .textgrid import TextGrid

EXTENSIONS = {
    "jsonl": ".jsonl", "json": ".json", "csv": ".csv", "parquet": ".parquet", "textgrid": ".TextGrid",
    "vtt": ".vtt", "srt": ".srt", "rttm": ".rttm",
}  # fmt: skip
# These hold one timeline.
SINGLE_RECORDING = {"textgrid", "vtt", "srt"}
TABLES = {"csv", "parquet"}
_ALIASES = {"ndjson": "jsonl", "webvtt": "vtt"}


def format_named(name: str) -> str:
    """The key of `EXTENSIONS` that a name or an extension means, in any letter case."""
    key = _key(name)
    if key not in EXTENSIONS:
        raise TonegraphError(f"{name!r} is not an output format: choose from {', '.join(EXTENSIONS)}")
    if key == "parquet":
        require_extra("parquet", "writing Parquet")
    return key


def format_of(path: Path, format: str | None = None) -> str:
    """`format` if there is one, and otherwise what the extension says."""
    if format is None and _key(path.suffix) not in EXTENSIONS:
        choices = ", ".join(EXTENSIONS.values())
        raise TonegraphError(f"{path} names no format: end it in one of {choices}, or pass --format")
    return format_named(path.suffix if format is None else format)


def _key(name: str) -> str:
    key = name.strip().lstrip(".").lower()
    return _ALIASES.get(key, key)


def new_formatter(format: str, rows: str = "utterance") -> Formatter:
    """A fresh formatter for a key of `EXTENSIONS`. Only `TABLES` have rows."""
    builder = new_rows(rows)
    if format == "csv":
        return Csv(builder)
    if format == "parquet":
        from .parquet import Parquet

        return Parquet(builder)
    others = {
        "jsonl": JsonLines,
        "json": JsonArray,
        "textgrid": TextGrid,
        "vtt": WebVtt,
        "srt": Srt,
        "rttm": Rttm,
    }
    return others[format]()


def check_output(path: Path, overwrite: bool) -> None:
    """Refuse a folder, and a file that exists unless `overwrite` is set. Pipes and devices are fine."""
    if path.is_dir():
        raise TonegraphError(f"{path} is a folder: give a file name")
    if path.is_file() and not overwrite:
        raise TonegraphError(f"{path} exists: choose another name, or pass --overwrite")


def check_not_input(path: Path, inputs: Iterable[str | Path]) -> None:
    """Refuse to write over an input, whatever `overwrite` says."""
    for other in inputs if path.is_file() else ():
        with suppress(OSError):
            if path.samefile(other):
                raise TonegraphError(f"{path} is also an input: write somewhere else")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a failure to write `path`, such as a full disk, in one line."""
    try:
        yield
    except OSError as error:
        raise TonegraphError(f"cannot write {path}: {error.strerror or error}") from error


class Writer:
    """An open output file. Closing it completes it, also after an error."""

    def __init__(self, path: Path, formatter: Formatter, overwrite: bool) -> None:
        check_output(path, overwrite)
        self.path = path
        self._formatter = formatter
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            is_device = path.exists() and not path.is_file()
            self._file = path.open("wb" if overwrite or is_device else "xb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: Any) -> None:
        self.close()

    def write(self, events: Sequence[Event]) -> None:
        """Add events. Logs, and a CSV of utterances or updates, reach the file before this returns."""
        if data := self._formatter.push(events):
            with writing(self.path):
                self._file.write(data)
                self._file.flush()

    def close(self) -> None:
        """Write what is left."""
        if not self._file.closed:
            with writing(self.path), self._file:
                self._file.write(self._formatter.flush())


def open_writer(
    path: str | os.PathLike[str], format: str | None = None, rows: str = "utterance", overwrite: bool = False
) -> Writer:
    """Open `path` for events, in the format that its extension or `format` names.

    A table's row is an "utterance", an "update", a "speaker" or a "recording", as `rows` says. Raises
    `TonegraphError` if the file exists and `overwrite` is not set, or if it cannot be written.
    """
    path = Path(path)
    return Writer(path, new_formatter(format_of(path, format), rows), overwrite)
