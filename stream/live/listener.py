"""Live events from microphones. Another process records, and a worker thread runs the models."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any, Self

from ...core.arrays import Array
from ...core.errors import TonegraphError
from ..events import Event
from .devices import Mics, parse_mics
from .feed import HEARTBEAT_S, LiveFeed
from .merged import MergedMicrophones
from .microphone import Microphone

if TYPE_CHECKING:
    from ..monitor import Monitor

SpeechTaker = Callable[[Array], None]

# About ten seconds. A reader that is further behind stops the worker, and the audio lost is a gap.
_MAX_BATCHES = 50


class Listener:
    """A context manager that records from entry to exit. Iterating gives lists of events as they happen.

    `mic` is a device's number or part of its name, a list of them, or a dict from each input's own name to
    its device. `options` go to `Monitor.stream`. Raises TonegraphError if a device cannot be opened, and
    while iterating if the worker fails.
    """

    def __init__(
        self,
        monitor: Monitor,
        mic: Mics = None,
        duration_s: float | None = None,
        **options: Any,
    ) -> None:
        monitor.warm_up()
        with ExitStack() as devices:
            self._microphone, names = _open(
                mic, options.get("channel"), bool(options.get("split_channels")), devices
            )
            capture = self._microphone.capture
            options = {"source": capture.name, "duration_s": duration_s, "channel_names": names} | options
            self._stream = monitor.stream(capture.sample_rate, channels=capture.channels, **options)
            self._devices = devices.pop_all()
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
        self._devices.close()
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


def _open(
    mics: Mics, channel: int | None, split: bool, devices: ExitStack
) -> tuple[Microphone | MergedMicrophones, list[str]]:
    """The inputs as one microphone, and the name of each of its channels if they have names."""
    inputs, arrived = parse_mics(mics), threading.Event()
    if len(inputs) > 1 and (channel or split):
        raise TonegraphError(
            "--channel and --split-channels need a single --mic: several are told apart anyway"
        )
    opened: dict[str, Microphone] = {}
    for name, wanted in inputs:
        microphone = Microphone(wanted, channel and int(channel), split, arrived)
        devices.callback(microphone.close)
        device = microphone.device
        if any(device.number == other.device.number for other in opened.values()):
            raise TonegraphError(f"--mic names {device.name!r} twice; `tonegraph devices` lists the others")
        name = name or device.name
        opened[f"{name} {device.number}" if name in opened else name] = microphone
    names = [name for name, each in opened.items() for _ in range(each.capture.channels)]
    if len(opened) > 1:
        return MergedMicrophones(opened), names
    return microphone, names if inputs[0][0] else []


def listen(
    monitor: Monitor, mic: Mics = None, duration_s: float | None = None, **options: Any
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
