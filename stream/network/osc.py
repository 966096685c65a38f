"""The level, probabilities and dimensions as OSC floats over UDP, for tools that drive visuals and sound."""

import re
import socket
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, Self

from pythonosc.osc_message_builder import OscMessageBuilder

from ...core.errors import TonegraphError
from ..events import Estimate, Event, Status

_FLOOR_DB = -60.0
_FLOAT32_MAX = 3e38


class OscSender:
    """Sends one message per value to HOST:PORT. Never waits, and does not mind if nobody is listening."""

    def __init__(self, target: str) -> None:
        host, _, port = target.strip().rpartition(":")
        if not port.isdecimal() or not 0 < int(port) < 65_536:
            raise TonegraphError(f"{target!r} is not an OSC target; write HOST:PORT, such as 127.0.0.1:9000")
        try:
            found = socket.getaddrinfo(host.strip("[]") or "127.0.0.1", int(port), type=socket.SOCK_DGRAM)
        except (OSError, UnicodeError):
            raise TonegraphError(f"cannot find the OSC host {host!r}; give its IP address") from None
        # Most OSC tools listen on IPv4 only.
        family, _, _, _, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        self._address: tuple[Any, ...] = address
        self._socket = socket.socket(family, socket.SOCK_DGRAM)
        self._socket.setblocking(False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        self._socket.close()

    def send(self, events: Iterable[Event]) -> None:
        """Send the values that the events carry."""
        for event in events:
            for parts, value in _values(event):
                address = "/".join(re.sub(r"[^A-Za-z0-9_-]", "_", part) for part in parts)
                message = OscMessageBuilder(f"/tonegraph/{address}")
                message.add_arg(min(max(value, -_FLOAT32_MAX), _FLOAT32_MAX), "f")
                with suppress(OSError):
                    self._socket.sendto(message.build().dgram, self._address)


def _values(event: Event) -> Iterator[tuple[tuple[str, ...], float]]:
    if isinstance(event, Status) and event.level_db is not None:
        yield ("level",), min(max(1 - event.level_db / _FLOOR_DB, 0.0), 1.0)
        yield ("level_db",), event.level_db
    elif isinstance(event, Estimate):
        for kind, values in (("probability", event.probabilities), ("dimension", event.dimensions)):
            for name, value in values.items():
                yield (kind, name), value
                yield (event.speaker, kind, name), value
