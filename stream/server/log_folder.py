"""A log for each session, in one folder."""

import itertools
import os
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from ...core.errors import TonegraphError
from ..events import Event, Status, encode


class LogFolder:
    """Writes UTC_TIME-SESSION.jsonl, for its owner's eyes only, and never replaces a file."""

    def __init__(self, folder: Path, note: Callable[[str], None]) -> None:
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise TonegraphError(f"cannot keep logs in {folder}: {error.strerror}") from error
        if not os.access(folder, os.W_OK):
            raise TonegraphError(f"cannot keep logs in {folder}: it is not writable")
        self._folder, self._note = folder, note
        self._paths: dict[str, Path] = {}
        self._lost = 0

    def write(self, events: list[Event]) -> None:
        """Append events. A full disk loses them, and says so, but ends no call."""
        pending: defaultdict[str, list[bytes]] = defaultdict(list)
        for event in events:
            pending[event.session].append(encode(event) + b"\n")
            if isinstance(event, Status) and event.state == "finished":
                self._append(event.session, pending.pop(event.session))
                self._paths.pop(event.session, None)
        for session, lines in pending.items():
            self._append(session, lines)

    def report_loss(self) -> None:
        """Say how many events could not be written since this was last said."""
        if self._lost:
            self._note(f"the logs in {self._folder} lost {self._lost} event(s)")
            self._lost = 0

    def _append(self, session: str, lines: list[bytes]) -> None:
        try:
            if session not in self._paths:
                self._paths[session] = self._create(session)
            # Opened each time, so that hundreds of calls do not hold hundreds of files.
            with self._paths[session].open("ab") as file:
                file.write(b"".join(lines))
        except OSError as error:
            if not self._lost:
                self._note(f"cannot write in {self._folder}: {error.strerror}")
            self._lost += len(lines)

    def _create(self, session: str) -> Path:
        stem = f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{session}"
        for copy in itertools.count(1):
            path = self._folder / (f"{stem}.jsonl" if copy == 1 else f"{stem}~{copy}.jsonl")
            try:
                path.touch(0o600, exist_ok=False)
            except FileExistsError:
                continue
            break
        return path
