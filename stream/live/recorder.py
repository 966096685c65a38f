"""The process that records from one device.

PortAudio lists devices only as it starts, ends every stream of its process when it restarts, and hangs while
the sound server is frozen. So it runs in a process of its own, which simply ends when its device is lost.

Its argument is a JSON request. It answers with one line of JSON, then with blocks of audio until it ends.
"""

import json
import os
import queue
import signal
import struct
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any, BinaryIO

from ...core.errors import TonegraphError
from .devices import InputDevice, choose_device, find_again
from .portaudio import PortAudio

# Before each block: when it arrived, on the monotonic clock that processes share; an overflow; its bytes.
BLOCK_HEADER = struct.Struct("<d?I")
# The watchdog counts beats, not seconds, so that pausing the process does not trip it.
BEAT_S = 0.2
_SILENT_BEATS, _SILENT_BEATS_AT_START = 8, 50
_QUEUED_BLOCKS = 10
# ALSA's names for whichever source the user has chosen in the sound server.
_FOLLOWS_SERVER = ("default", "pulse", "pipewire")


class Recorder:
    """`end` must not return."""

    def __init__(self, output: BinaryIO, end: Callable[[], None]) -> None:
        self._output, self._end = output, end
        self._blocks: queue.Queue[bytes | None] = queue.Queue(_QUEUED_BLOCKS)
        self._beats_left = _SILENT_BEATS_AT_START
        self._answered = False

    def run(self, request: dict[str, Any] | None) -> None:
        """Record as `request` says, or without one list the devices."""
        threading.Thread(target=self._watch, daemon=True).start()
        try:
            portaudio = PortAudio()
            if request is None:
                self._answer(devices=portaudio.devices)
            else:
                self._record(portaudio, **request)
        except Exception as error:
            known = isinstance(error, TonegraphError)
            self._answer(error=str(error) if known else f"cannot record from the microphone: {error!r}")
        finally:
            self._beats_left = 0
            self._end()

    def _record(
        self,
        portaudio: PortAudio,
        wanted: str | None,
        lost: list[Any] | None,
        channel: int | None,
        split: bool,
    ) -> None:
        devices, server = portaudio.devices, portaudio.server
        device = find_again(devices, InputDevice(*lost)) if lost else choose_device(devices, wanted)
        stream = portaudio.open(
            device, channel, split, callback=self._on_block, finished_callback=self._on_end
        )
        with closing(stream):
            stream.start()
            block = self._blocks.get()
            if block is None:
                raise TonegraphError(f"{device.name!r} stopped as soon as it was opened")
            if server and not device.source and device.name not in _FOLLOWS_SERVER:
                device = device._replace(source=server.recorded_source())
            while block is not None:
                # The server moves a stream to another source when its own goes, and tells ALSA nothing.
                # Asking after each block means that none from the other source is ever passed on.
                if device.source and (server and server.recorded_source()) != device.source:
                    raise TonegraphError(
                        f"ALSA does not reach {device.name!r}; on Debian or Ubuntu: "
                        "sudo apt install libasound2-plugins"
                    )
                self._answer(device=device, sample_rate=round(stream.samplerate), channels=stream.channels)
                self._write(block)
                block = self._blocks.get()

    def _on_block(self, samples: Any, _frames: int, _times: Any, flags: Any) -> None:
        self._beats_left = _SILENT_BEATS
        data = bytes(samples)
        # The reader finds what was left out by the clock.
        with suppress(queue.Full):
            self._blocks.put_nowait(
                BLOCK_HEADER.pack(time.monotonic(), flags.input_overflow, len(data)) + data
            )

    def _on_end(self) -> None:
        with suppress(queue.Full):
            self._blocks.put_nowait(None)

    def _watch(self) -> None:
        while self._beats_left > 0:
            time.sleep(BEAT_S)
            self._beats_left -= 1
        with suppress(OSError):
            self._answer(error="the sound server does not answer; restart it")
        self._end()

    def _answer(self, **fields: Any) -> None:
        if not self._answered:
            self._answered = True
            self._write(json.dumps(fields).encode() + b"\n")

    def _write(self, data: bytes) -> None:
        self._output.write(data)
        self._output.flush()


def main() -> None:
    def end() -> None:
        # PortAudio's clean-up never returns while the sound server is frozen.
        os._exit(0)

    def end_with_parent() -> None:
        sys.stdin.buffer.read()
        end()

    # These reach the whole job, and the parent still has its last utterance to finish.
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    # What a driver prints must not pass for audio.
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    threading.Thread(target=end_with_parent, daemon=True).start()
    Recorder(output, end).run(json.loads(sys.argv[1]))


if __name__ == "__main__":
    main()
