"""Saved events played again, whole or a stretch of them."""

import math
import threading
from collections import Counter
from collections.abc import Iterable, Iterator

from ...core.errors import TonegraphError
from ..events import Alert, Estimate, Event, Mark, Status
from ..formats.read_log import event_time
from .playback import Playback

_BATCH = 256


def play_log(
    events: Iterable[Event], stop: threading.Event, playback: Playback | None, prompt: bool
) -> Iterator[list[Event]]:
    """The events in batches; one at a time if a `playback` paces them, or if `prompt` forbids holding any."""
    batch: list[Event] = []
    try:
        for event in events:
            if playback and (time_s := event_time(event)) is not None:
                playback.wait_until(time_s, event.session)
            if stop.is_set():
                break
            batch.append(event)
            if playback or prompt or len(batch) == _BATCH:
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
        elif isinstance(event, Alert):
            wanted = event.end >= start_s and event.start < end_s
        elif isinstance(event, Mark):
            wanted = start_s <= event.time <= end_s
        else:
            wanted = kept
        if wanted:
            event.seq = counts[key]
            counts[key] += 1
            yield event
