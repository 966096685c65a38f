"""Every session's events, to the history, the readers of /v1/events and the server's outlets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from ..events import Event, Status, encode
from .history import History

Outlet = Callable[[list[Event]], None]


@dataclass(frozen=True, eq=False)
class Reader:
    """Someone who follows some sessions and types; all of them where a set is empty."""

    send: Callable[[bytes], None]
    sessions: frozenset[str]
    types: frozenset[str]

    def wants(self, session: str, kind: str) -> bool:
        return (not self.sessions or session in self.sessions) and (not self.types or kind in self.types)


class Hub:
    """Belongs to the event loop, so no outlet may block."""

    def __init__(self, outlets: Sequence[Outlet] = ()) -> None:
        self.history = History()
        self.readers: set[Reader] = set()
        self._outlets = outlets

    def publish(self, events: list[Event]) -> list[bytes]:
        """Pass events on, and give their JSON."""
        encoded = [encode(event) for event in events]
        for event, data in zip(events, encoded, strict=True):
            self.history.add(event, data)
            for reader in self.readers:
                if reader.wants(event.session, event.type):
                    reader.send(data)
        for outlet in self._outlets if events else ():
            outlet(events)
        return encoded

    def abandon(self, session: str, reason: str | None) -> tuple[list[Event], list[bytes]]:
        """Publish `finished` for a session that began, if its worker could not."""
        last: Status | None = self.history.status(session)
        if last is None or last.state == "finished":
            return [], []
        events: list[Event] = [
            replace(last, seq=last.seq + 1, state="finished", message=reason, version=None, settings=None)
        ]
        return events, self.publish(events)
