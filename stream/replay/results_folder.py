"""Results that mirror their inputs' folders. Each appears whole or not at all, and is made only once."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, count
from pathlib import Path

import filelock

from ...core.errors import TonegraphError
from ...models.atomic_write import replacing
from ..events import Event, Status
from ..formats.writer import EXTENSIONS, TABLES, Writer, check_not_input, new_formatter, writing
from .receipts import VERSION, Input, Receipt, file_digest, read_receipts, write_receipt

RECEIPTS = ".tonegraph"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of the folder. The system frees the lock, however this run ends."""
    if folder.exists() and not folder.is_dir():
        raise TonegraphError(f"{folder} is a file: give --output-dir a folder")
    lock = filelock.FileLock(folder / RECEIPTS / "lock")
    with writing(folder):
        (folder / RECEIPTS).mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise TonegraphError(
                f"another run is writing to {folder}: wait for it, or choose another --output-dir"
            ) from None
    try:
        for killed_runs_draft in (folder / RECEIPTS).glob("*.partial"):
            killed_runs_draft.unlink()
        yield
    finally:
        lock.release()


class ResultsFolder:
    """The results of `files`, which were found under the paths in `roots`, in a folder that is `locked`.

    A recording keeps the name that its results first got, whatever is later replayed with it. Results
    from another `device` are not finished, unless it is "auto".
    """

    def __init__(
        self,
        folder: Path,
        roots: Sequence[str],
        files: Sequence[str],
        formats: Sequence[str],
        rows: str,
        device: str = "auto",
    ) -> None:
        self._folder, self._formats, self._rows, self._device = folder, formats, rows, device
        self._inputs: dict[str, Input] = {}
        for file in files:
            with suppress(OSError, ValueError):
                self._inputs[file] = Input(file)
        receipts = {
            folder / os.fsdecode(r.stem + r.extension.encode()): r for r in read_receipts(folder / RECEIPTS)
        }
        self._receipts = {result: receipt for result, receipt in receipts.items() if result.exists()}
        self._stems = self._known_stems()
        # A mistyped path must not move the other inputs' results.
        self._name_the_rest(_below_common_folder(list(filter(os.path.exists, roots)), list(self._inputs)))
        self._fingerprints: dict[str, str] = {}

    def missing(self, file: str, fingerprint: str, overwrite: bool) -> list[str]:
        """The formats still to write, where `fingerprint` stands for the model and this file's settings.

        Raises if that would replace something and `overwrite` is not set.
        """
        if file not in self._inputs:
            raise TonegraphError(f"{file} does not exist, or cannot be read: check the path")
        self._fingerprints[file] = fingerprint
        missing = [format for format in self._formats if not self._is_finished(file, format)]
        for result in (self._result(file, format) for format in missing):
            check_not_input(result, [file])
            if result.exists() and not overwrite:
                raise TonegraphError(
                    f"{result} exists, and was edited or made from another input, model or settings: "
                    "choose another --output-dir, or pass --overwrite"
                )
        return missing

    def stem(self, file: str) -> Path:
        """Where a file's results are, or will be, without their extensions."""
        return self._folder / self._stems[file]

    def session(self, file: str) -> str:
        """A session id that is the same whenever, and wherever, this work is done. Call `missing` first."""
        source = self._inputs[file]
        work = hashlib.sha256(os.fsencode(f"{self._fingerprints[file]} {self._stems[file]} {source.size}"))
        # Replaying it will report why it cannot be read.
        with suppress(OSError):
            work.update(source.head())
        # The letter keeps a spreadsheet from reading the id as a number.
        return "s" + work.hexdigest()[:11]

    def write(self, file: str, formats: Sequence[str], batches: Iterable[list[Event]]) -> None:
        """Store a file's results, unless `batches` raises."""
        with ExitStack() as results:
            drafts = {
                format: results.enter_context(replacing(self._result(file, format), self._folder / RECEIPTS))
                for format in formats
            }
            with ExitStack() as stack:
                writers = [
                    stack.enter_context(Writer(draft, new_formatter(format, self._rows), overwrite=False))
                    for format, draft in drafts.items()
                ]
                device = None
                for events in batches:
                    device = device or next((e.device for e in events if isinstance(e, Status)), None)
                    for writer in writers:
                        writer.write(events)
            # Receipts first: alone one is harmless, while a result without one blocks a rerun.
            with writing(self._result(file, formats[0])):
                for format, draft in drafts.items():
                    self._write_receipt(file, format, file_digest(draft), device)
                results.close()

    def _result(self, file: str, format: str) -> Path:
        return self._folder / f"{self._stems[file]}{EXTENSIONS[format]}"

    def _made_with(self, file: str, format: str) -> str:
        return f"{self._fingerprints[file]} {self._rows if format in TABLES else ''}"

    def _write_receipt(self, file: str, format: str, sha256: str, device: str | None) -> None:
        source, stem = self._inputs[file], os.fsencode(self._stems[file])
        result = stem, EXTENSIONS[format], sha256, self._made_with(file, format), device
        receipt = Receipt(VERSION, *result, source.place, source.size, source.stamp, source.sha256)
        write_receipt(self._folder / RECEIPTS, receipt)

    def _is_finished(self, file: str, format: str) -> bool:
        source, result = self._inputs[file], self._result(file, format)
        receipt = self._receipts.get(result)
        if receipt is None or receipt.made_with != self._made_with(file, format):
            return False
        if self._device not in ("auto", receipt.device):
            return False
        with suppress(OSError):
            if source.made(receipt) and receipt.sha256 == file_digest(result):
                if (receipt.input_place, receipt.input_stamp) != (source.place, source.stamp):
                    self._write_receipt(file, format, receipt.sha256, receipt.device)
                return True
        return False

    def _known_stems(self) -> dict[str, str]:
        """Of the inputs that have results: made at the same place, or before they were moved or copied."""
        by_place = {receipt.input_place: receipt.stem for receipt in self._receipts.values()}
        stems = {file: by_place[each.place] for file, each in self._inputs.items() if each.place in by_place}
        taken = set(stems.values())
        unclaimed = [receipt for receipt in self._receipts.values() if receipt.stem not in taken]
        sizes, by_contents = {receipt.input_size for receipt in unclaimed}, defaultdict(list)
        for receipt in unclaimed:
            by_contents[receipt.input_sha256].append(receipt)
        for file, source in self._inputs.items():
            with suppress(OSError):
                for receipt in (
                    by_contents[source.sha256] if file not in stems and source.size in sizes else ()
                ):
                    if receipt.stem not in taken and _is_same_recording(source, receipt):
                        stems[file] = receipt.stem
                        taken.add(receipt.stem)
                        break
        return {file: os.fsdecode(stem) for file, stem in stems.items()}

    def _name_the_rest(self, paths: dict[str, Path]) -> None:
        """A new input's path, which keeps its extension only if names would clash."""
        # Most Windows and macOS disks ignore letter case.
        claims = Counter(name for path in paths.values() for name in {_key(path), _key(path.with_suffix(""))})
        taken = set(map(_key, self._stems.values()))
        owners: defaultdict[str, set[str]] = defaultdict(set)
        for result, receipt in self._receipts.items():
            owners[_key(os.fsdecode(receipt.stem))] |= {
                Path(os.fsdecode(receipt.input_place)).name,
                result.name,
            }
        for file, path in paths.items():
            bare = [path.with_suffix("")] if claims[_key(path.with_suffix(""))] == 1 else []
            stems = chain(bare, [path], (Path(f"{path}-{number}") for number in count(2)))
            for stem in () if file in self._stems else stems:
                # A namesake from another folder is not hidden under a new name: `missing` reports it.
                if _key(stem) not in taken and (not owners[_key(stem)] or path.name in owners[_key(stem)]):
                    self._stems[file] = stem.as_posix()
                    taken.add(_key(stem))
                    break


def _is_same_recording(source: Input, receipt: Receipt) -> bool:
    """A copy under another name, beside an original that is still there, is a recording of its own."""
    before = Path(os.fsdecode(receipt.input_place))
    return source.made(receipt) and (before.name == source.path.name or not before.exists())


def _below_common_folder(roots: Sequence[str], files: Sequence[str]) -> dict[str, Path]:
    if not files:
        return {}
    folders = [root if root.is_dir() else root.parent for root in map(_absolute, roots)]
    try:
        base = os.path.commonpath(folders)
    except ValueError as error:
        raise TonegraphError("the inputs are on different drives: replay one drive at a time") from error
    return {file: _absolute(file).relative_to(base) for file in files}


def _absolute(path: str) -> Path:
    """Without "..", but with links left alone: a linked file's result goes where the link is."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _key(path: str | Path) -> str:
    return Path(path).as_posix().casefold()
