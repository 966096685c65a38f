"""Features and checkpoints on disk, named by the content and settings that made them. Never audio."""

import hashlib
import os
from functools import lru_cache
from pathlib import Path

import msgspec
import platformdirs
import safetensors
import safetensors.numpy

from ...core.arrays import Array
from ...core.errors import TonegraphError
from ...models.atomic_write import write_whole
from ...models.bundle.format import pack
from .clip import Clip


def cache_folder() -> Path:
    """$TONEGRAPH_CACHE, else the user's cache folder. Deleting it loses only time."""
    return Path(os.environ.get("TONEGRAPH_CACHE") or platformdirs.user_cache_dir("tonegraph"))


def digest(*parts: object) -> str:
    """A name for anything that JSON can hold."""
    return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()[:32]


def content_key(clip: Clip) -> str:
    """A name for the clip's audio, whatever its file is called."""
    try:
        if not clip.path.is_file():
            raise TonegraphError(f"{clip.path} does not exist")
        status = clip.path.stat()
        part = [clip.start, clip.end, clip.channel] if clip.channel else [clip.start, clip.end]
        return digest(_file_digest(clip.path, status.st_size, status.st_mtime_ns), *part)
    except OSError as error:
        raise TonegraphError(f"cannot read {clip.path}: {error.strerror}") from error


def load_arrays(path: Path) -> dict[str, Array] | None:
    """What `save_arrays` stored, or None if it is absent or damaged and so must be computed again."""
    try:
        return safetensors.numpy.load(path.read_bytes())
    except OSError, safetensors.SafetensorError:
        return None


def save_arrays(path: Path, arrays: dict[str, Array]) -> None:
    """Store arrays whole or not at all."""
    save_bytes(path, pack(arrays))


def save_bytes(path: Path, data: bytes) -> None:
    """Write a file of the cache whole or not at all."""
    try:
        # Features describe people's voices, so other users of the machine may not read them.
        cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        write_whole(path, data)
    except OSError as error:
        raise TonegraphError(
            f"cannot write to {path.parent} ({error.strerror}): set TONEGRAPH_CACHE to a folder with room"
        ) from error


@lru_cache(maxsize=1024)
def _file_digest(path: Path, size: int, modified_ns: int) -> str:
    """Remembered, since many clips may be cut from one long recording."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
