"""The keys that a user's own monitors and subscribers share, which nobody has to set up."""

import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from ...core.errors import TonegraphError
from ..home import home_folder
from .encryption import MONITOR_FOLDER, create_keys

_SUBSCRIBER = "self"


def own_monitor_keys() -> Path:
    """The folder for `secure_server`."""
    return _folder() / MONITOR_FOLDER


def own_subscriber_keys() -> Path:
    """The folder for `secure_client`."""
    return _folder() / _SUBSCRIBER


def _folder() -> Path:
    folder = home_folder() / "own-keys"
    try:
        if not folder.exists():
            _create(folder)
        status = folder.stat()
    except OSError as error:
        raise TonegraphError(
            f"cannot keep keys in {folder} ({error.strerror}): set TONEGRAPH_HOME to a folder of your own"
        ) from error
    if sys.platform != "win32" and (status.st_uid != os.getuid() or status.st_mode & 0o077):
        raise TonegraphError(
            f"other users may know the keys in {folder}: delete it, or set TONEGRAPH_HOME to your own"
        )
    return folder


def _create(folder: Path) -> None:
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(dir=folder.parent, prefix="."))
    try:
        create_keys(draft, [_SUBSCRIBER])
        # Of two programs that start together, the second fails here and uses the first one's keys.
        with suppress(OSError):
            draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
