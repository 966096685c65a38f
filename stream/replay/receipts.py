"""What each stored result was made from, so that a rerun can tell what is finished."""

import hashlib
import os
import sys
from functools import cached_property
from pathlib import Path

import msgspec

from .find_inputs import place_of

VERSION = 2
_HEAD_BYTES = 1 << 20


class Receipt(msgspec.Struct):
    """For one result. Paths are bytes, since not every file name is text."""

    version: int
    # The result's path below the folder, in two parts.
    stem: bytes
    extension: str
    sha256: str
    # A digest of the model and the settings.
    made_with: str
    device: str | None
    input_place: bytes
    input_size: int
    input_stamp: str
    input_sha256: str


class Input:
    """A file to be analysed. It is read whole only if its size and times leave a doubt."""

    def __init__(self, path: str) -> None:
        self.path, self.place = Path(path), os.fsencode(place_of(path))
        self.size, self.stamp = self.path.stat().st_size, self._stamp()

    @cached_property
    def sha256(self) -> str:
        """Of the contents; or empty, if they have changed since the file was found."""
        contents = file_digest(self.path)
        return contents if self._stamp() == self.stamp else ""

    def head(self) -> bytes:
        """Enough of the contents to tell one recording from another."""
        with self.path.open("rb") as file:
            return file.read(_HEAD_BYTES)

    def made(self, receipt: Receipt) -> bool:
        """Whether the receipt's result came from these very contents."""
        if receipt.input_size != self.size or not receipt.input_sha256:
            return False
        # A copy can keep a file's modification time, but only on Windows its `ctime`.
        untouched = receipt.input_stamp == self.stamp and sys.platform != "win32"
        return untouched or receipt.input_sha256 == self.sha256

    def _stamp(self) -> str:
        status = self.path.stat()
        return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def read_receipts(folder: Path) -> list[Receipt]:
    """Those that are sound, and of this version. A result without one is never taken for finished."""
    receipts = []
    for path in sorted(folder.glob("*.json")):
        try:
            receipt = msgspec.json.decode(path.read_bytes(), type=Receipt)
        except OSError, ValueError, msgspec.DecodeError:
            continue
        stem = Path(os.fsdecode(receipt.stem))
        if receipt.version == VERSION and not stem.anchor and ".." not in stem.parts:
            receipts.append(receipt)
    return receipts


def write_receipt(folder: Path, receipt: Receipt) -> None:
    """Replace the receipt of the same result."""
    name = hashlib.sha256(receipt.stem + receipt.extension.encode()).hexdigest()[:32]
    (folder / f"{name}.json").write_bytes(msgspec.json.encode(receipt))


def file_digest(path: Path) -> str:
    """The SHA-256 of a file's contents."""
    with path.open("rb") as contents:
        return hashlib.file_digest(contents, "sha256").hexdigest()
