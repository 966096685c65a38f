"""Live events from a microphone. The audio callback only copies; a worker thread runs the models."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

from ...core.arrays import Array
from ...core.errors import TonegraphError
from ..events import Event
from .feed import HEARTBEAT_S, LiveFeed
from .microphone import Microphone

if TYPE_CHECKING:
    from ..monitor import Monitor

SpeechTaker = Callable[[Array], None]

# About ten seconds. A reader that is further behind stops the worker, and the audio lost is a gap.
_MAX_BATCHES = 50


class Listener:
    """A context manager that records from entry to exit. Iterating gives lists of events as they happen.

    `mic` is a device's number or part of its name. `options` go to `Monitor.stream`. Raises TonegraphError
    if the device cannot be opened, and while iterating if the worker fails.
    """

    def __init__(
        self,
        monitor: "Monitor",
        mic: str | int | None = None,
        duration_s: float | None = None,
        **options: Any,
    ) -> None:
        monitor.warm_up()
        self._microphone = Microphone(mic, options.get("channel"), options.get("split_channels", False))
        try:
            capture = self._microphone.capture
            options = {"source": capture.name, "duration_s": duration_s} | options
            self._stream = monitor.stream(
                sample_rate=capture.sample_rate, channels=capture.channels, **options
            )
        except BaseException:
            self._microphone.close()
            raise
        self._duration_s = duration_s
        self._batches: queue.Queue[list[Event] | Exception | None] = queue.Queue(_MAX_BATCHES)
        self._calibrations: deque[tuple[str | None, SpeechTaker, SpeechTaker]] = deque(maxlen=1)
        self._stopping = self._closed = self._ended = False
        self._worker = threading.Thread(target=self._work, name="analysis", daemon=True)

    def __enter__(self) -> Self:
        self._worker.start()
        return self

    def __exit__(self, *_: Any) -> None:
        self._stopping = self._closed = True
        self._microphone.close()
        self._worker.join(5 * HEARTBEAT_S)

    def __iter__(self) -> Iterator[list[Event]]:
        while not self._ended:
            # The timeout lets Ctrl-C through on Windows.
            with suppress(queue.Empty):
                batch = self._batches.get(timeout=2 * HEARTBEAT_S)
                if isinstance(batch, list):
                    yield batch
                    continue
                self._ended = True
                if isinstance(batch, TonegraphError):
                    raise batch
                if batch is not None:
                    raise TonegraphError(f"the analysis stopped with {batch!r}") from batch

    def stop(self) -> None:
        """End after the last utterance and `finished`. Safe from any thread, and in a signal handler."""
        self._stopping = True

    def calibrate(
        self, name: str | None, on_done: SpeechTaker, on_progress: SpeechTaker = lambda speech: None
    ) -> None:
        """`Stream.calibrate`, from any thread. The worker calls the callbacks."""
        self._calibrations.append((name, on_done, on_progress))

    def _work(self) -> None:
        try:
            feed = LiveFeed(self._microphone, self._stream, self._duration_s)
            self._microphone.start()
            while not self._stopping and not feed.done:
                if self._calibrations:
                    self._stream.calibrate(*self._calibrations.popleft())
                if events := feed.step():
                    self._deliver(events)
            self._deliver(feed.finish())
            self._deliver(None)
        except Exception as error:
            self._deliver(error)

    def _deliver(self, batch: list[Event] | Exception | None) -> None:
        while not self._closed:
            with suppress(queue.Full):
                return self._batches.put(batch, timeout=HEARTBEAT_S)


def listen(
    monitor: "Monitor", mic: str | int | None = None, duration_s: float | None = None, **options: Any
) -> Iterator[Event]:
    """Yield a microphone's events, for `duration_s` or until the loop is left. See `Listener`.

    Ctrl-C while it waits yields the last utterance and `finished` before KeyboardInterrupt goes on.
    """
    with Listener(monitor, mic, duration_s, **options) as listener:
        try:
            for batch in listener:
                yield from batch
        except KeyboardInterrupt:
            listener.stop()
            for batch in listener:
                yield from batch
            raise
