"""Saved events played again: a stretch of them, and the clock that paces any replay."""

import math
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator

from ...core.errors import TonegraphError
from ..events import Estimate, Event, Status
from ..formats.read_log import event_time

_BATCH = 256
_POLL_S = 0.1


class Pace:
    """Holds each session's time to the wall clock."""

    # After a longer stall, such as waiting for subscribers, carry on from here rather than rush.
    _MAX_CATCH_UP_S = 1.0

    def __init__(self, stop: threading.Event) -> None:
        self._stop = stop
        self._origins: dict[str, float] = {}

    def wait_until(self, time_s: float, session: str = "") -> None:
        now = time.monotonic()
        due = self._origins.setdefault(session, now - time_s) + time_s
        if due < now - self._MAX_CATCH_UP_S:
            self._origins[session] = now - time_s
        while not self._stop.is_set() and (left := due - time.monotonic()) > 0:
            time.sleep(min(left, _POLL_S))


def play_log(
    events: Iterable[Event], stop: threading.Event, realtime: bool, prompt: bool
) -> Iterator[list[Event]]:
    """The events in batches; one at a time if `realtime` paces them, or if `prompt` forbids holding any."""
    pace = Pace(stop)
    batch: list[Event] = []
    try:
        for event in events:
            if realtime and (time_s := event_time(event)) is not None:
                pace.wait_until(time_s, event.session)
            if stop.is_set():
                break
            batch.append(event)
            if realtime or prompt or len(batch) == _BATCH:
                yield batch
                batch = []
    except TonegraphError:
        yield batch
        raise
    yield batch


def within(events: Iterable[Event], start_s: float, end_s: float | None) -> Iterator[Event]:
    """The events that overlap a stretch, and each session's first and last status, numbered afresh."""
    if not start_s and end_s is None:
        yield from events
        return
    end_s = end_s or math.inf
    counts: Counter[tuple[str, str]] = Counter()
    kept = False
    for event in events:
        key = event.session, event.type
        if isinstance(event, Status):
            wanted = key not in counts or event.state == "finished" or start_s <= event.time <= end_s
            event.time = min(max(event.time, start_s), end_s)
        elif isinstance(event, Estimate):
            wanted = kept = event.end > start_s and event.start < end_s
        else:
            wanted = kept
        if wanted:
            event.seq = counts[key]
            counts[key] += 1
            yield event
