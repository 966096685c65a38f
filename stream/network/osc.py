"""How each speaker sounds as OSC over UDP, for tools that drive visuals and sound."""

import re
import socket
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pythonosc.osc_message_builder import OscMessageBuilder

from ...core.errors import TonegraphError
from ..events import Alert, Estimate, Event, Status, Update

_FLOOR_DB = -60.0
_FLOAT32_MAX = 3e38
# Values hold through a pause for breath, then glide to zero.
_HOLD_S = 1.0
_GLIDE_S = 1.0
_GLIDE_STEP_S = 0.05
_TARGET = re.compile(r"(?:(?:osc\.)?udp://)?(?:([^/]*):)?(\d{1,5})((?:/[\w.-]+)*)/?", re.ASCII)

# What follows the prefix in an address: nothing for whoever spoke last, or one speaker's id.
_Scope = tuple[str, ...]


@dataclass
class _Heard:
    estimate: Estimate
    at: float


class OscSender:
    """Sends to HOST:PORT[/PREFIX]. Never waits, and does not mind if nobody is listening.

    Values come to rest only if `send` is also called in silence, with no events.
    """

    def __init__(self, target: str, clock: Callable[[], float] = time.monotonic) -> None:
        match = _TARGET.fullmatch(target.strip())
        if match is None or not 0 < int(match[2]) < 65_536:
            raise TonegraphError(
                f"{target!r} is not an OSC target; write HOST:PORT or HOST:PORT/PREFIX, as in 127.0.0.1:9000"
            )
        host = (match[1] or "127.0.0.1").strip("[]")
        try:
            found = socket.getaddrinfo(host, int(match[2]), type=socket.SOCK_DGRAM)
        except OSError, UnicodeError:
            raise TonegraphError(f"cannot find the OSC host {host!r}; give its IP address") from None
        # Most OSC tools listen on IPv4 only.
        family, _, _, _, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        self._address: tuple[Any, ...] = address
        self._prefix = match[3] or "/tonegraph"
        self._clock = clock
        self._heard: dict[_Scope, _Heard] = {}
        # Who has the open utterance of each session and channel.
        self._speaking: dict[tuple[str, int | None], str] = {}
        self._glided_at = clock()
        self._socket = socket.socket(family, socket.SOCK_DGRAM)
        self._socket.setblocking(False)

    def send(self, events: Iterable[Event]) -> None:
        """Send the values that the events carry, and move those of silent speakers towards rest."""
        now = self._clock()
        for event in events:
            if isinstance(event, Estimate):
                self._send_estimate(event, now)
            elif isinstance(event, Alert):
                self._send((event.speaker, "alert", event.rule), float(event.state == "raised"))
            elif isinstance(event, Status) and event.state == "finished":
                self._rest([s for s, heard in self._heard.items() if heard.estimate.session == event.session])
                self._send_level(_FLOOR_DB)
            elif isinstance(event, Status) and event.level_db is not None:
                self._send_level(event.level_db)
        if now - self._glided_at >= _GLIDE_STEP_S:
            self._glide(now)

    def close(self) -> None:
        """Put every value at rest."""
        self._rest(list(self._heard))
        self._socket.close()

    def _send_estimate(self, estimate: Estimate, now: float) -> None:
        before = self._speaking.pop((estimate.session, estimate.channel), None)
        if isinstance(estimate, Update):
            self._speaking[estimate.session, estimate.channel] = estimate.speaker
        for speaker in {before or estimate.speaker, estimate.speaker}:
            self._send((speaker, "speaking"), float(speaker in self._speaking.values()))
        self._send(("speaking",), float(bool(self._speaking)))
        for scope in ((), (estimate.speaker,)):
            self._heard[scope] = _Heard(estimate, now)
            self._send((*scope, "emotion"), estimate.emotion or "")
            self._send_values(scope, estimate, 1.0)

    def _glide(self, now: float) -> None:
        self._glided_at = now
        for scope, heard in list(self._heard.items()):
            share = 1 - (now - heard.at - _HOLD_S) / _GLIDE_S
            if share <= 0:
                self._rest([scope])
            elif share < 1:
                self._send_values(scope, heard.estimate, share)

    def _rest(self, scopes: list[_Scope]) -> None:
        for scope in scopes:
            self._speaking = {key: who for key, who in self._speaking.items() if (who,) != scope}
            self._send_values(scope, self._heard.pop(scope).estimate, 0.0)
            self._send((*scope, "emotion"), "")
            self._send((*scope, "speaking"), 0.0)

    def _send_values(self, scope: _Scope, estimate: Estimate, share: float) -> None:
        for kind, values in (("probability", estimate.probabilities), ("dimension", estimate.dimensions)):
            for name, value in values.items():
                self._send((*scope, kind, name), share * value)

    def _send_level(self, level_db: float) -> None:
        self._send(("level",), min(max(1 - level_db / _FLOOR_DB, 0.0), 1.0))
        self._send(("level_db",), level_db)

    def _send(self, parts: tuple[str, ...], value: float | str) -> None:
        address = "/".join(re.sub(r"[^A-Za-z0-9_-]", "_", part) for part in parts)
        message = OscMessageBuilder(f"{self._prefix}/{address}")
        if isinstance(value, str):
            message.add_arg(value, "s")
        else:
            message.add_arg(min(max(value, -_FLOAT32_MAX), _FLOAT32_MAX), "f")
        with suppress(OSError):
            self._socket.sendto(message.build().dgram, self._address)
