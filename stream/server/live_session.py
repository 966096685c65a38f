"""One live session's audio, from its arrival until a worker takes it."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from ..events import Event
from ..pipeline.encodings import ENCODINGS
from .limits import POLICY, Refusal
from .messages import Job

_MAX_BUFFERED_BYTES = 2 << 20
# A token bucket: a session is owed a little more than real time, so that it catches up after a hiccup.
_OWED_PER_S = 1.1
_FIRST_OWED_S, _MAX_OWED_S = 0.4, 1.0


def slots(options: dict[str, Any]) -> float:
    """How much of a worker a session takes. A further channel counts half, since people take turns."""
    return (1 + options["channels"]) / 2


class LiveSession:
    """`options` are those of `Monitor.stream`. `deliver` gets its events, and `done` its refusal or None."""

    def __init__(
        self,
        name: str,
        options: dict[str, Any],
        ahead_s: float,
        deliver: Callable[[list[Event], list[bytes]], None],
        on_ready: Callable[[LiveSession], None],
    ) -> None:
        self.name, self.deliver, self.slots = name, deliver, slots(options)
        self.done: asyncio.Future[Refusal | None] = asyncio.get_running_loop().create_future()
        self.started_at = self.ready_at = self.favoured_at = self._owed_at = time.monotonic()
        self.refusal: Refusal | None = None
        # Tells the client's reader to stop feeding.
        self.on_end: Callable[[Refusal | None], None] = lambda refusal: None
        self._options: dict[str, Any] | None = options
        self._frame_bytes = ENCODINGS[options["encoding"]] * options["channels"]
        self._bytes_per_s = self._frame_bytes * options["sample_rate"]
        self._ahead_s, self._on_ready = ahead_s, on_ready
        self._buffer = bytearray()
        self._taken = 0
        # Where audio was lost, in bytes since the start, and for how long.
        self._gaps: deque[tuple[int, float]] = deque()
        # How full the buffer must be to need the worker; infinite while it is queued or being analysed.
        self._wanted: float = math.inf
        self._hop_bytes = 0
        self._owed_s = _FIRST_OWED_S
        self._ended = False
        self._room = asyncio.Event()

    @property
    def buffered_s(self) -> float:
        """Audio that is waiting for the worker."""
        return len(self._buffer) / self._bytes_per_s

    @property
    def analysed_s(self) -> float:
        """Audio that the worker has taken."""
        return self._taken / self._bytes_per_s

    def feed(self, audio: bytes | bytearray) -> bool:
        """Take samples, and say whether to await `room` before more. This runs for every frame."""
        self._buffer += audio
        if len(self._buffer) >= self._wanted:
            self._become_ready()
        return len(self._buffer) > _MAX_BUFFERED_BYTES

    async def room(self) -> None:
        """Return when the buffer has room, so that TCP holds a fast sender back until then."""
        while len(self._buffer) > _MAX_BUFFERED_BYTES:
            self._room.clear()
            await self._room.wait()

    def skip(self, lost_s: float) -> None:
        """Note audio that never arrived, after what was fed."""
        self._gaps.append((self._taken + len(self._buffer), lost_s))
        self._become_ready()

    def end(self, refusal: Refusal | None = None, *, discard: bool = False) -> None:
        """Flush after what was fed, or without it. The first refusal is what `done` gives."""
        self.refusal, self._ended = self.refusal or refusal, True
        self.on_end(refusal)
        if discard:
            self._gaps = deque([(self._taken, self.buffered_s)] if self._buffer else [])
            self._buffer.clear()
            self._room.set()
        self._become_ready()

    def owed_s(self, now: float) -> float:
        """How much audio its share of the worker has earned it."""
        self._owed_s = min(self._owed_s + (now - self._owed_at) * _OWED_PER_S, _MAX_OWED_S)
        self._owed_at = now
        return self._owed_s

    def take(self, now: float, spare_s: float) -> Job | None:
        """Its next job, of the audio owed and `spare_s` more; or None if that would not complete a hop."""
        if self.analysed_s > now - self.started_at + self._ahead_s and not self._ended:
            reason = f"the audio is over {self._ahead_s:g} s ahead of real time; POST files to /v1/analyse"
            self.end(Refusal(POLICY, reason), discard=True)
        waiting = self._gaps[0][0] - self._taken if self._gaps else len(self._buffer)
        size = min(waiting, math.ceil((self._owed_s + spare_s) * self._bytes_per_s))
        if size < min(waiting, self._hop_bytes):
            return None
        job = Job(self.name, bytes(self._buffer[:size]), self._options)
        del self._buffer[:size]
        self._taken += size
        self._options, self._owed_s = None, max(self._owed_s - size / self._bytes_per_s, 0.0)
        if self._gaps and size == waiting:
            job.lost_s = self._gaps.popleft()[1]
        job.end = self._ended and not self._buffer and not self._gaps
        self._room.set()
        return job

    def expect(self, frames: int) -> None:
        """After a job: the worker is next needed once this many more frames have come."""
        self._wanted = self._hop_bytes = max(frames * self._frame_bytes - self._taken % self._frame_bytes, 1)
        if len(self._buffer) >= self._wanted or self._gaps or self._ended:
            self._become_ready()

    def _become_ready(self) -> None:
        if self._wanted < math.inf and not self.done.done():
            self._wanted, self.ready_at = math.inf, time.monotonic()
            self._on_ready(self)
