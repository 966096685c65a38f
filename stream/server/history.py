"""What a page that opens late needs of each session, in bounded memory."""

import itertools
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from ..events import Estimate, Event, Motif, Status, Update, Utterance

MAX_BYTES = 64 << 20
# What Python spends on an entry beside its JSON.
_OVERHEAD_BYTES = 150


class _Entry(NamedTuple):
    order: int
    type: str
    data: bytes


class _Session:
    def __init__(self) -> None:
        self.status: Status | None = None
        self.kept: deque[_Entry] = deque()
        # Entries that a later one replaces, and the first status, which outlasts all trimming.
        self.latest: dict[object, _Entry] = {}
        self.size = 0
        self.time = 0.0

    def add(self, event: Event, entry: _Entry) -> None:
        if isinstance(event, Estimate):
            self.time = event.end
        if isinstance(event, Update):
            return self._replace(("update", event.channel), entry)
        if isinstance(event, Motif):
            return self._replace(("motif", event.speaker), entry)
        if isinstance(event, Utterance):
            self._replace(("update", event.channel), None)
        elif isinstance(event, Status):
            before, self.status = self.status, event
            if before is None:
                return self._replace("first", entry)
            if event.state == before.state != "gap":
                return self._replace("status", entry)
            self._replace("status", None)
        self.kept.append(entry)
        self.size += _size(entry)

    def trim(self) -> None:
        for _ in range(len(self.kept) // 8 + 1):
            self.size -= _size(self.kept.popleft())

    def _replace(self, key: object, entry: _Entry | None) -> None:
        self.size += _size(entry) - _size(self.latest.pop(key, None))
        if entry is not None:
            self.latest[key] = entry


class History:
    """Past its size it forgets finished sessions, oldest first, and then the start of the longest."""

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self._max_bytes, self._size = max_bytes, 0
        self._sessions: dict[str, _Session] = {}
        self._finished: dict[str, None] = {}
        self._order = itertools.count()

    def add(self, event: Event, data: bytes) -> None:
        """Take an event and its JSON. A first status starts its session anew."""
        if isinstance(event, Status) and event.seq == 0:
            self._forget(event.session)
        session = self._sessions.get(event.session) or self._sessions.setdefault(event.session, _Session())
        self._size -= session.size
        session.add(event, _Entry(next(self._order), event.type, data))
        self._size += session.size
        if isinstance(event, Status) and event.state == "finished":
            self._finished[event.session] = None
        while self._size > self._max_bytes:
            self._make_room()

    def status(self, name: str) -> Status | None:
        """The session's latest status, with the time that the session has reached."""
        session = self._sessions.get(name)
        if session is None or session.status is None:
            return None
        return replace(session.status, time=max(session.time, session.status.time))

    def events(self) -> Iterator[tuple[str, str, bytes]]:
        """(session, type, JSON), a session at a time, in the order they came."""
        for name, session in self._sessions.items():
            for entry in sorted([*session.kept, *session.latest.values()]):
                yield name, entry.type, entry.data

    def _make_room(self) -> None:
        if self._finished:
            return self._forget(next(iter(self._finished)))
        longest = max(self._sessions.values(), key=lambda session: len(session.kept))
        if not longest.kept:
            return self._forget(next(iter(self._sessions)))
        self._size -= longest.size
        longest.trim()
        self._size += longest.size

    def _forget(self, name: str) -> None:
        self._finished.pop(name, None)
        if name in self._sessions:
            self._size -= self._sessions.pop(name).size


def _size(entry: _Entry | None) -> int:
    return 0 if entry is None else len(entry.data) + _OVERHEAD_BYTES
