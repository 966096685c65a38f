"""Files and folders that are whole or absent, whatever interrupts their writing."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path, drafts: Path | None = None) -> Iterator[Path]:
    """A path at which to make a file or a folder, which becomes `path` if the block succeeds.

    It lies in `drafts`, a folder on the same disk, or else beside `path`. Missing folders are made, a link is
    followed, and what is replaced passes on its permissions.
    """
    path = path.resolve()
    drafts = drafts or path.parent
    drafts.mkdir(parents=True, exist_ok=True)
    draft = drafts / f".{secrets.token_hex(8)}.partial"
    try:
        yield draft
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists():
            shutil.copymode(path, draft)
        if draft.is_dir() and path.is_dir():
            _swap_folder(draft, path)
        else:
            draft.replace(path)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes, *, mode: int = 0o666) -> None:
    """Create or replace the file `path`. A new one gets `mode`, less the umask."""
    if path.exists() and not path.is_file():
        # A pipe or a device, such as /dev/stdout, is not ours to replace.
        path.write_bytes(content)
        return
    with replacing(path) as draft:
        draft.touch(mode)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())


def write_private(path: Path, content: bytes) -> None:
    """The same for a file that only its owner can read, in a folder that is private too if it is new."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if path.exists():
        path.chmod(0o600)
    write_whole(path, content, mode=0o600)


def _swap_folder(draft: Path, path: Path) -> None:
    """No system call replaces a folder that has files in it."""
    old = path.rename(draft.with_suffix(".old"))
    try:
        draft.rename(path)
    except BaseException:
        old.rename(path)
        raise
    shutil.rmtree(old)
