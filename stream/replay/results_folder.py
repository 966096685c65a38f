"""Results that mirror their inputs' folders. Each appears whole or not at all, and is made only once."""

import hashlib
import os
import secrets
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

import msgspec

from ...core.errors import TonegraphError
from ..events import Event
from ..formats.writer import EXTENSIONS, Writer, check_not_input, new_formatter, writing

RECEIPTS = ".tonegraph"
RECEIPT_VERSION = 1


class _Receipt(msgspec.Struct):
    """What a result was made from, and a digest of the result itself."""

    version: int
    made_from: str
    sha256: str


class ResultsFolder:
    """The results of `files`, which were found under the paths in `roots`.

    `fingerprint` stands for the model and the settings. A result is finished if its receipt holds the same
    fingerprint, the same input size and modification time, and the result's own digest.
    """

    def __init__(
        self,
        folder: Path,
        roots: Sequence[str],
        files: Sequence[str],
        formats: Sequence[str],
        rows: str,
        fingerprint: str,
    ) -> None:
        if folder.exists() and not folder.is_dir():
            raise TonegraphError(f"{folder} is a file: give --output-dir a folder")
        self._folder = folder
        # A mistyped path must not move the other inputs' results.
        self._stems = _mirrored(*(list(filter(os.path.exists, paths)) for paths in (roots, files)))
        self._formats, self._rows, self._fingerprint = formats, rows, fingerprint
        self._inputs: dict[str, str] = {}

    def missing(self, file: str, overwrite: bool) -> list[str]:
        """The formats still to write. Raises if that would replace something and `overwrite` is not set."""
        try:
            status = Path(file).stat()
        except OSError as error:
            raise TonegraphError(f"cannot read {file}: {error.strerror}") from error
        self._inputs[file] = _digest(f"{self._fingerprint} {status.st_size} {status.st_mtime_ns}")
        missing = [format for format in self._formats if not self._is_finished(file, format)]
        for result in (self._result(file, format) for format in missing):
            check_not_input(result, [file])
            if result.exists() and not overwrite:
                raise TonegraphError(
                    f"{result} exists, and was edited or made from another input, model or settings: "
                    "choose another --output-dir, or pass --overwrite"
                )
        return missing

    def session(self, file: str) -> str:
        """A session id that is the same whenever, and wherever, this work is done. Call `missing` first."""
        # The letter keeps a spreadsheet from reading the id as a number.
        return "s" + _digest(f"{self._inputs[file]} {self._stems[file].as_posix()}")[:11]

    def write(self, file: str, formats: Sequence[str], batches: Iterable[list[Event]]) -> None:
        """Store a file's results, unless `batches` raises."""
        drafts = {format: self._folder / RECEIPTS / f"{secrets.token_hex(8)}.partial" for format in formats}
        try:
            with ExitStack() as stack:
                writers = [
                    stack.enter_context(Writer(draft, new_formatter(format, self._rows), overwrite=False))
                    for format, draft in drafts.items()
                ]
                for events in batches:
                    for writer in writers:
                        writer.write(events)
            for format, draft in drafts.items():
                result = self._result(file, format)
                with writing(result):
                    # Receipt first: alone it is harmless, while a result without one blocks a rerun.
                    self._receipt_path(result).write_bytes(self._receipt(file, format, draft))
                    result.parent.mkdir(parents=True, exist_ok=True)
                    draft.replace(result)
        finally:
            for draft in filter(Path.exists, drafts.values()):
                draft.unlink()

    def _result(self, file: str, format: str) -> Path:
        return self._folder / f"{self._stems[file]}{EXTENSIONS[format]}"

    def _receipt_path(self, result: Path) -> Path:
        return self._folder / RECEIPTS / f"{_digest(result.relative_to(self._folder).as_posix())[:32]}.json"

    def _receipt(self, file: str, format: str, result: Path) -> bytes:
        made_from = _digest(f"{self._inputs[file]} {self._rows if format == 'csv' else ''}")
        with result.open("rb") as contents:
            sha256 = hashlib.file_digest(contents, "sha256").hexdigest()
        return msgspec.json.encode(_Receipt(RECEIPT_VERSION, made_from, sha256))

    def _is_finished(self, file: str, format: str) -> bool:
        result = self._result(file, format)
        try:
            return self._receipt_path(result).read_bytes() == self._receipt(file, format, result)
        except OSError:
            return False


def _mirrored(roots: Sequence[str], files: Sequence[str]) -> dict[str, Path]:
    """Each file's path below the roots' common folder. It keeps its extension only if names would clash."""
    if not files:
        return {}
    folders = [root if root.is_dir() else root.parent for root in map(_absolute, roots)]
    try:
        base = os.path.commonpath(folders)
    except ValueError as error:
        raise TonegraphError("the inputs are on different drives: replay one drive at a time") from error
    paths = {file: _absolute(file).relative_to(base) for file in files}
    # Most Windows and macOS disks ignore letter case.
    claims = Counter(name for path in paths.values() for name in {_key(path), _key(path.with_suffix(""))})
    stems, taken = {}, Counter[str]()
    for file, path in paths.items():
        stem = path if claims[_key(path.with_suffix(""))] > 1 else path.with_suffix("")
        taken[_key(stem)] += 1
        stems[file] = stem if taken[_key(stem)] == 1 else Path(f"{stem}-{taken[_key(stem)]}")
    return stems


def _absolute(path: str) -> Path:
    """Without "..", but with links left alone: a linked file's result goes where the link is."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _key(path: Path) -> str:
    return str(path).casefold()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
