"""Keeps a microphone open. Its own thread makes every PortAudio call, because any of them can hang."""

import atexit
import threading
import time
from concurrent.futures import Future
from typing import Any, ClassVar

from ...core.arrays import Array
from . import portaudio
from .capture_buffer import Capture

_FIRST_RETRY_S = 0.1
_LONGEST_RETRY_S = 1.0
_CLOSE_S = 0.5


class Microphone:
    """Opens a device, and opens it again whenever it is lost. Each opening is a new `capture`.

    `arrived` is set whenever the capture has news. Raises TonegraphError if the first opening fails.
    """

    _lock: ClassVar = threading.Lock()
    _streams: ClassVar[set[Any]] = set()

    def __init__(self, wanted: str | int | None, channel: int | None, split: bool) -> None:
        self.arrived = threading.Event()
        self._wanted = wanted
        self._channel, self._split = channel, split
        self._device: portaudio.InputDevice | None = None
        self._started = threading.Event()
        self._released = threading.Event()
        self._closed = threading.Event()
        first: Future[Capture] = Future()
        self._thread = threading.Thread(target=self._keep_open, args=(first,), name="microphone", daemon=True)
        self._thread.start()
        try:
            self.capture = portaudio.wait_for(first)
        except BaseException:
            self.close()
            raise
        # Registered after sounddevice's own handler, so it runs before PortAudio ends.
        atexit.register(self.close)

    def start(self) -> None:
        """Begin to record."""
        self._started.set()

    def reopen(self, capture: Capture) -> None:
        """Give up on a capture that has stopped delivering."""
        capture.ended = True
        self._released.set()

    def close(self) -> None:
        """Release the device, or leave it behind if the sound server does not answer."""
        atexit.unregister(self.close)
        if self._closed.is_set():
            return
        for event in (self._closed, self._released, self._started):
            event.set()
        self._thread.join(_CLOSE_S)
        if self._thread.is_alive():
            portaudio.abandon()

    def _keep_open(self, first: Future[Capture]) -> None:
        delay = 0.0
        while not self._closed.wait(delay):
            try:
                self._record(first)
                delay = _FIRST_RETRY_S
            except Exception as error:
                if not first.done():
                    first.set_exception(error)
                    return
                delay = min(max(2 * delay, _FIRST_RETRY_S), _LONGEST_RETRY_S)

    def _record(self, first: Future[Capture]) -> None:
        def on_block(block: Array, _frames: int, _times: Any, flags: Any) -> None:
            capture.write(block, time.monotonic(), flags.input_overflow)
            self.arrived.set()

        def on_end() -> None:
            self.reopen(capture)
            self.arrived.set()

        with self._lock:
            # Restarting PortAudio would also end the other microphones of this process.
            if first.done() and not self._streams:
                portaudio.restart()
            self._device = self._find_device()
            stream = portaudio.open_input(self._device, self._channel, self._split, on_block, on_end)
            self._streams.add(stream)
        capture = Capture(self._device.name, round(stream.samplerate), stream.channels)
        try:
            self.capture = capture
            if not first.done():
                first.set_result(capture)
            self._started.wait()
            if not self._closed.is_set():
                stream.start()
            while not capture.ended and not self._closed.is_set():
                self._released.wait()
                self._released.clear()
        finally:
            capture.ended = True
            stream.close()
            self._streams.discard(stream)

    def _find_device(self) -> portaudio.InputDevice:
        devices = portaudio.input_devices()
        if self._device is None or self._wanted is None:
            return portaudio.choose_device(devices, self._wanted)
        # Numbers shift as devices come and go, and the old one could now be another room's microphone.
        same = [device for device in devices if device.full_name == self._device.full_name]
        if same:
            return next((device for device in same if device.number == self._device.number), same[0])
        named = not str(self._wanted).strip().isdecimal()
        return portaudio.choose_device(devices, self._wanted if named else self._device.full_name)
