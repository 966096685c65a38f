"""A queue and a thread in front of an outlet that can block, so that it holds up nothing else."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress

from .events import Event

# About a quarter of an hour of live speech.
MAX_EVENTS = 10_000
_BATCH = 256
_POLL_S = 0.1


class OutletThread:
    """Calls `write` with the events put, or with none after each idle 0.1 s, and `close` at the end.

    When `limit` events are waiting, `put` waits, unless the outlet has taken nothing for `patience_s()`: then
    the oldest are dropped, which `note` reports. The outlet's errors are raised by the next `put` or `join`.
    """

    def __init__(
        self,
        name: str,
        write: Callable[[list[Event]], None],
        note: Callable[[str], None],
        close: Callable[[], None] = lambda: None,
        patience_s: Callable[[], float] = lambda: 0.0,
        limit: int = MAX_EVENTS,
    ) -> None:
        self._name, self._write, self._close, self._note = name, write, close, note
        self._patience_s, self._limit = patience_s, limit
        self._queue: deque[Event] = deque()
        self._changed = threading.Condition()
        self._finishing = False
        self._failure: Exception | None = None
        self._unreported = self._writing = 0
        self._progress_at = time.monotonic()
        self._thread = threading.Thread(target=self._run, name=f"outlet {name}", daemon=True)
        self._thread.start()

    def put(self, events: Sequence[Event]) -> None:
        """Queue events."""
        with self._changed:
            self._queue += events
            self._changed.notify_all()
            while len(self._queue) > self._limit and self._lively(self._patience_s()):
                self._changed.wait(_POLL_S)
            while len(self._queue) > self._limit:
                self._queue.popleft()
                self._unreported += 1
        self._raise_failure()

    def finish(self) -> None:
        """Have the thread write what is queued, close the outlet and end."""
        with self._changed:
            self._finishing, self._progress_at = True, time.monotonic()
            self._changed.notify_all()

    def join(self, patience_s: Callable[[], float]) -> bool:
        """Wait for the end, unless the outlet takes nothing for `patience_s()`. Says whether it ended."""
        while self._lively(patience_s()):
            self._thread.join(_POLL_S)
        self._raise_failure()
        if not self._thread.is_alive():
            return True
        with self._changed:
            self._unreported += len(self._queue) + self._writing
            self._queue.clear()
        self._report_loss()
        return False

    def _lively(self, patience_s: float) -> bool:
        return self._thread.is_alive() and time.monotonic() - self._progress_at < patience_s

    def _run(self) -> None:
        try:
            while (batch := self._take()) is not None:
                self._write(batch)
                self._progress_at, self._writing = time.monotonic(), 0
                if self._unreported and not self._queue:
                    self._report_loss()
            self._close()
        except Exception as error:
            with suppress(Exception):
                self._close()
            self._failure = error

    def _take(self) -> list[Event] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._finishing, _POLL_S)
            if self._finishing and not self._queue:
                return None
            self._writing = min(len(self._queue), _BATCH)
            self._changed.notify_all()
            return [self._queue.popleft() for _ in range(self._writing)]

    def _report_loss(self) -> None:
        with self._changed:
            lost, self._unreported = self._unreported, 0
        if lost:
            self._note(f"{self._name} did not keep up, and lost {lost} event(s)")

    def _raise_failure(self) -> None:
        if self._failure is not None:
            raise self._failure
