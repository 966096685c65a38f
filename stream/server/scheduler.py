"""One worker's live sessions, analysed in rounds. Real-time audio goes first; the rest takes spare time."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from operator import attrgetter

from ...core.errors import TonegraphError
from .hub import Hub
from .limits import INTERNAL, TRY_LATER, Refusal
from .live_session import LiveSession
from .messages import Job, Result, Setup
from .metrics import Metrics
from .worker_process import WorkerLost, WorkerProcess

# Rounds start no more often than this, so that hops can share network calls.
_ROUND_S = 0.02
# Worker time that a round may spend on audio sent faster than real time: beside live calls, and without any.
_SPARE_S, _SPARE_ALONE_S = 0.015, 0.06
# After a round this slow there is no spare time; with rounds this slow the worker is full; and then it sheds.
_BUSY_S, _FULL_S, _OVERLOADED_S = 0.05, 0.15, 0.6
_OVERLOADED_ROUNDS = 4
_SMOOTHING = 0.1
_RESTART_S = 1.0


class Scheduler:
    """Feeds one worker process, and starts it again if it dies."""

    def __init__(self, setup: Setup, hub: Hub, metrics: Metrics, note: Callable[[str], None]) -> None:
        self.worker = WorkerProcess(setup)
        self.sessions: dict[str, LiveSession] = {}
        self._hub, self._metrics, self._note = hub, metrics, note
        self._ready: list[LiveSession] = []
        self._wake = asyncio.Event()
        self._slow_rounds = 0
        # Why the first start failed, or None.
        self.started: asyncio.Future[TonegraphError | None] = asyncio.get_running_loop().create_future()
        self._last_round_s = self._usual_round_s = self._measured_at = 0.0

    @property
    def slots(self) -> float:
        """How much of the worker is taken."""
        return sum(session.slots for session in self.sessions.values())

    @property
    def lag_s(self) -> float:
        """How long a round of real-time audio has lately taken."""
        return self._usual_round_s if time.monotonic() - self._measured_at < 2 else 0.0

    @property
    def lagging(self) -> bool:
        """Whether one more session would make the others late, as when the machine has other work."""
        return bool(self.sessions) and self.lag_s > _FULL_S

    def add(self, session: LiveSession) -> None:
        """Take on a session, whose `on_ready` is `queue`."""
        self.sessions[session.name] = session
        self.queue(session)

    def queue(self, session: LiveSession) -> None:
        """Put a session in the next round."""
        self._ready.append(session)
        self._wake.set()

    async def run(self) -> None:
        """Until cancelled, or until the first start fails."""
        await self._start()
        while self.started.result() is None:
            with suppress(WorkerLost):
                while self.worker.running:
                    await self._round()
            self._note(f"a worker stopped, with {len(self.sessions)} session(s); starting another")
            await self._start()

    def check(self) -> None:
        """Notice a worker that died while idle."""
        if not self.worker.running:
            self._wake.set()

    async def _round(self) -> None:
        await self._wake.wait()
        started = time.monotonic()
        taken, spared = self._gather(started)
        if taken:
            self._deliver(taken, await self.worker.run([job for _, job in taken], self.worker.generation))
        self._last_round_s = time.monotonic() - started
        if taken and not spared:
            self._watch_load()
        if not self._ready:
            self._wake.clear()
        if not (taken and spared):
            await asyncio.sleep(_ROUND_S - self._last_round_s)

    def _gather(self, now: float) -> tuple[list[tuple[LiveSession, Job]], bool]:
        ready, self._ready = self._ready, []
        ahead = [session for session in ready if session.buffered_s > session.owed_s(now)]
        if len(ahead) == len(self.sessions):
            spare_s = _SPARE_ALONE_S * self.worker.speed
        else:
            spare_s = _SPARE_S * self.worker.speed if self._last_round_s < _BUSY_S else 0.0
        shares = {}
        for session in sorted(ahead, key=attrgetter("favoured_at")):
            if spare_s > 0:
                shares[session] = min(spare_s / session.slots, session.buffered_s)
                spare_s -= shares[session] * session.slots
                session.favoured_at = now
        taken = []
        for session in ready:
            before_s = session.analysed_s
            if job := session.take(now, shares.get(session, 0.0)):
                taken.append((session, job))
                self._metrics.audio.inc(session.analysed_s - before_s)
            else:
                self._ready.append(session)
        return taken, bool(shares)

    def _deliver(self, taken: list[tuple[LiveSession, Job]], results: list[Result]) -> None:
        for (session, job), result in zip(taken, results, strict=True):
            session.deliver(result.events, self._hub.publish(result.events))
            self._metrics.latency.observe(time.monotonic() - session.ready_at)
            if job.lost_s:
                self._metrics.dropped.inc(job.lost_s)
            if result.done:
                self._finish(session, Refusal(*result.error) if result.error else session.refusal)
            else:
                session.expect(result.frames_wanted)

    def _finish(self, session: LiveSession, refusal: Refusal | None) -> None:
        del self.sessions[session.name]
        self._metrics.dropped.inc(session.buffered_s)
        session.deliver(*self._hub.abandon(session.name, refusal.reason if refusal else None))
        session.on_end(refusal)
        session.done.set_result(refusal)

    def _watch_load(self) -> None:
        # A single pause, however long, is not load.
        self._usual_round_s = self.lag_s + _SMOOTHING * (min(self._last_round_s, _OVERLOADED_S) - self.lag_s)
        self._measured_at = time.monotonic()
        self._slow_rounds = self._slow_rounds + 1 if self._last_round_s > _OVERLOADED_S else 0
        if self._slow_rounds >= _OVERLOADED_ROUNDS and len(self.sessions) > 1:
            newest = list(self.sessions.values())[-max(len(self.sessions) // 10, 1) :]
            for session in newest:
                session.end(Refusal(TRY_LATER, "the server is overloaded; try again later"), discard=True)

    async def _start(self) -> None:
        self._ready.clear()
        for session in list(self.sessions.values()):
            self._finish(session, Refusal(INTERNAL, "the worker that had this session stopped"))
        try:
            await self.worker.start()
        except TonegraphError as error:
            if not self.started.done():
                return self.started.set_result(error)
            self._note(f"a worker cannot start: {error}")
            await asyncio.sleep(_RESTART_S)
        if not self.started.done():
            self.started.set_result(None)
