"""Keeps a microphone open, by starting a recorder for it whenever it has none."""

import json
import os
import subprocess
import sys
import threading
from typing import Any

import numpy as np

from ...core.errors import TonegraphError
from . import recorder
from .capture_buffer import Capture
from .devices import InputDevice, Wanted

_FIRST_RETRY_S = 0.1
_LONGEST_RETRY_S = 1.0


class Microphone:
    """Each opening of the device is a new `capture`, and `arrived` is set whenever that has news.

    Raises TonegraphError if the first opening fails.
    """

    def __init__(self, wanted: Wanted, channel: int | None, split: bool, arrived: threading.Event) -> None:
        self.arrived = arrived
        text = None if wanted is None else str(wanted)
        self._request: dict[str, Any] = {"wanted": text, "lost": None, "channel": channel, "split": split}
        self._started = False
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._process = _start_recorder(self._request)
        self.device, self.capture = self._read_format()
        # Without a choice of device, it is the system's default at each opening.
        self._request["lost"] = None if wanted is None else self.device
        threading.Thread(target=self._keep_open, name="microphone", daemon=True).start()

    def start(self) -> None:
        """Begin to keep what is recorded."""
        self._started = True

    def close(self) -> None:
        """Release the device."""
        with self._lock:
            self._closed.set()
            self._process.kill()
            self._process.wait()

    def _read_format(self) -> tuple[InputDevice, Capture]:
        answer = _answer(self._process)
        device = InputDevice(*answer["device"])
        return device, Capture(device.name, answer["sample_rate"], answer["channels"])

    def _keep_open(self) -> None:
        self._copy_blocks()
        delay = _FIRST_RETRY_S
        while not self._closed.wait(delay):
            try:
                with self._lock:
                    if self._closed.is_set():
                        return
                    self._process = _start_recorder(self._request)
                self.device, self.capture = self._read_format()
            except TonegraphError:
                delay = min(2 * delay, _LONGEST_RETRY_S)
            else:
                self._copy_blocks()
                delay = _FIRST_RETRY_S

    def _copy_blocks(self) -> None:
        capture, pipe, header = self.capture, self._process.stdout, recorder.BLOCK_HEADER
        assert pipe
        while len(fields := pipe.read(header.size)) == header.size:
            arrived_at, overflowed, size = header.unpack(fields)
            if len(data := pipe.read(size)) == size and self._started:
                capture.write(
                    np.frombuffer(data, np.float32).reshape(-1, capture.channels), arrived_at, overflowed
                )
                self.arrived.set()
        capture.ended = True
        self.arrived.set()
        _stop(self._process)


def input_devices() -> list[InputDevice]:
    """Every device that can record now. Raises TonegraphError without PortAudio."""
    process = _start_recorder(None)
    devices = _answer(process)["devices"]
    _stop(process)
    return [InputDevice(*device) for device in devices]


def _start_recorder(request: dict[str, Any] | None) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", recorder.__name__, json.dumps(request)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # ALSA and JACK complain of every device that they try.
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError as error:
        raise TonegraphError(f"cannot start the process that records: {error}") from None


def _answer(process: subprocess.Popen[bytes]) -> dict[str, Any]:
    assert process.stdout
    try:
        line = process.stdout.readline()
        answer = (
            json.loads(line) if line.endswith(b"\n") else {"error": "the audio driver crashed as it started"}
        )
        if "error" in answer:
            raise TonegraphError(answer["error"])
    except BaseException:
        _stop(process)
        raise
    return answer


def _stop(process: subprocess.Popen[bytes]) -> None:
    with process:
        process.kill()
