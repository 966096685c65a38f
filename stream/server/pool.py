"""The workers, and who gets a place on one."""

import asyncio
import itertools
import math
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

from msgspec.structs import replace

from ...core.errors import TonegraphError
from ..events import Event
from .hub import Hub
from .limits import GOING_AWAY, INTERNAL, MAX_UPLOADS_PER_WORKER, POLICY, TRY_LATER, Limits, Refusal
from .live_session import LiveSession, slots
from .messages import Setup
from .metrics import Metrics
from .scheduler import Scheduler
from .worker_process import WorkerProcess

# The share of a core to fill, and the CPU seconds that a second of a call costs the network process.
_HEADROOM = 0.5
_NETWORK_COST = 0.004
STOPPING = "the server is shutting down"


class Pool:
    """`count` workers for live sessions; and as many, of lower priority, that start when uploads come."""

    def __init__(
        self, setup: Setup, count: int, limits: Limits, hub: Hub, note: Callable[[str], None]
    ) -> None:
        self.limits, self.hub, self.metrics = limits, hub, Metrics()
        self.stopping = False
        self._schedulers = [Scheduler(setup, hub, self.metrics, note) for _ in range(count)]
        self._tasks: list[asyncio.Task[None]] = []
        self._uploads: dict[WorkerProcess, set[str]] = {
            WorkerProcess(replace(setup, uploads=True)): set() for _ in range(count)
        }
        self.metrics.sessions.set_function(lambda: len(self._live) + sum(map(len, self._uploads.values())))
        self.metrics.capacity.set_function(lambda: self.capacity)
        self.metrics.lag.set_function(lambda: max(scheduler.lag_s for scheduler in self._schedulers))

    @property
    def healthy(self) -> bool:
        """Whether a worker can take sessions, or none has been needed yet."""
        running = any(scheduler.worker.running for scheduler in self._schedulers)
        return not self.stopping and (running or not self._tasks)

    @property
    def capacity(self) -> int:
        """How many sessions of one channel are admitted."""
        return self.limits.sessions or sum(map(_capacity, self._schedulers))

    async def start(self) -> None:
        """Return once the live workers have loaded the model. Raises TonegraphError if they cannot."""
        self._tasks = self._tasks or [asyncio.create_task(scheduler.run()) for scheduler in self._schedulers]
        for scheduler in self._schedulers:
            if error := await asyncio.shield(scheduler.started):
                raise error

    async def wait_until_started(self) -> None:
        """`start`, for a client, who is not told the server's paths."""
        try:
            await self.start()
        except TonegraphError as error:
            raise Refusal(INTERNAL, "the model cannot be loaded") from error

    def open(
        self, name: str | None, options: dict[str, Any], deliver: Callable[[list[Event], list[bytes]], None]
    ) -> LiveSession:
        """A session on the worker with least to do. Raises Refusal if there is no room."""
        name = self._claim(name)
        running = [scheduler for scheduler in self._schedulers if scheduler.worker.running]
        if not running:
            raise Refusal(INTERNAL, "no worker is running; try again later")
        if self.limits.sessions:
            full = len(self._live) >= self.limits.sessions
        else:
            taken = sum(scheduler.slots for scheduler in running)
            full = taken > 0 and taken + slots(options) > self.capacity
        free = [scheduler for scheduler in running if not scheduler.lagging]
        if full or not free:
            raise self._full()
        scheduler = min(free, key=attrgetter("slots"))
        session = LiveSession(name, options, self.limits.ahead_s, deliver, scheduler.queue)
        scheduler.add(session)
        self.metrics.started.inc()
        return session

    @contextmanager
    def upload(self, name: str | None) -> Iterator[tuple[str, WorkerProcess]]:
        """An upload's session id and worker. Raises Refusal if there is no room."""
        name = self._claim(name)
        worker, names = min(self._uploads.items(), key=lambda item: len(item[1]))
        if len(names) >= MAX_UPLOADS_PER_WORKER:
            raise self._full()
        names.add(name)
        self.metrics.started.inc()
        try:
            yield name, worker
        finally:
            names.remove(name)

    def is_open(self, name: str) -> bool:
        """Whether a session has this id now."""
        groups = itertools.chain(
            (scheduler.sessions for scheduler in self._schedulers), self._uploads.values()
        )
        return any(name in names for names in groups)

    def check(self) -> None:
        """Notice workers that died while idle, and raise whatever ended a scheduler."""
        for task in self._tasks:
            if task.done():
                task.result()
        for scheduler in self._schedulers:
            scheduler.check()

    async def flush(self, patience_s: float) -> None:
        """Refuse new sessions and end the others: after their waiting audio, unless that takes too long."""
        self.stopping = True
        for discard in (False, True):
            for session in self._live:
                session.end(Refusal(GOING_AWAY, STOPPING), discard=discard)
            if self._live:
                await asyncio.wait([session.done for session in self._live], timeout=patience_s)

    async def close(self) -> None:
        """End the workers."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        for worker in (*(scheduler.worker for scheduler in self._schedulers), *self._uploads):
            await worker.close()

    @property
    def _live(self) -> list[LiveSession]:
        return [session for scheduler in self._schedulers for session in scheduler.sessions.values()]

    def _claim(self, name: str | None) -> str:
        if self.stopping:
            raise Refusal(GOING_AWAY, STOPPING)
        if name is not None and self.is_open(name):
            raise Refusal(POLICY, f"the session {name} is already open")
        return name or f"s{uuid.uuid4().hex[:11]}"

    def _full(self) -> Refusal:
        self.metrics.refused.inc()
        return Refusal(TRY_LATER, "the server is full; try again later")


def _capacity(scheduler: Scheduler) -> int:
    speed = scheduler.worker.speed
    return math.ceil(_HEADROOM * speed / (1 + _NETWORK_COST * speed))
