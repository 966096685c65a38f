"""Several replays at once, so that their hops share network calls, with their events still given in turn."""

import tempfile
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

import msgspec

from ...core.errors import TonegraphError
from ..events import Event
from .analysis import Push, Steps

if TYPE_CHECKING:
    from ..monitor import Monitor

# Finished replays that may wait behind a long one, for each that runs.
_AHEAD = 4
_MAX_HELD_BYTES = 1 << 18
_encoder, _decoder = msgspec.json.Encoder(), msgspec.json.Decoder(list[Event])


class _Run:
    """One replay, its next push, and its events so far. Most of a long one's wait in a nameless file."""

    def __init__(self, steps: Steps) -> None:
        self.push: Push | None = None
        self.error: TonegraphError | None = None
        self._steps = steps
        self._held = tempfile.SpooledTemporaryFile(_MAX_HELD_BYTES)  # noqa: SIM115 (see `close`)
        self.advance(None)

    def advance(self, reply: list[Event] | TonegraphError | None) -> None:
        """Hand over what the last push gave, and go on to the next push or the end."""
        self.push = None
        try:
            step = self._steps.throw(reply) if isinstance(reply, TonegraphError) else self._steps.send(reply)
            while not isinstance(step, Push):
                self._held.write(_encoder.encode(step) + b"\n")
                step = next(self._steps)
            self.push = step
        except StopIteration:
            pass
        except TonegraphError as error:
            self.error = error

    def take(self) -> Iterator[list[Event]]:
        self._held.seek(0)
        yield from map(_decoder.decode, self._held)
        self._held.seek(0)
        self._held.truncate()

    def close(self) -> None:
        self._steps.close()
        self._held.close()


def side_by_side(
    replays: Iterable[Steps], monitor: Callable[[], Monitor], width: int, round_s: float
) -> Generator[Iterator[list[Event]]]:
    """Each replay's batches, which raise as its own would.

    Up to `width` replays run at a time, and no more start once their blocks come to `round_s` of audio.
    """
    waiting = map(_Run, replays)
    runs = deque(islice(waiting, 1))

    def has_room() -> bool:
        seconds = [run.push.seconds for run in runs if run.push]
        return len(runs) < _AHEAD * width and len(seconds) < width and sum(seconds) < round_s

    def push_round() -> None:
        while has_room() and (new := next(waiting, None)):
            runs.append(new)
        running = [(run, run.push) for run in runs if run.push]
        replies = monitor().push_many(
            [push.stream for _, push in running], [push.frames for _, push in running]
        )
        for (run, _), reply in zip(running, replies, strict=True):
            run.advance(reply)

    def batches(first: _Run) -> Iterator[list[Event]]:
        yield from first.take()
        while first.push:
            push_round()
            yield from first.take()
        if first.error:
            raise first.error

    try:
        while runs:
            yield batches(runs[0])
            runs.popleft().close()
            runs.extend(() if runs else islice(waiting, 1))
    finally:
        for run in runs:
            run.close()
