import json
import os
import queue
import subprocess
import sys
import threading
import time
from contextlib import suppress
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import soundfile

from support import virtual_mic
from tonegraph.stream.live import microphone, recorder
from tonegraph.stream.replay.decoder import read_audio

DEADLINE_S = 120


@pytest.fixture
def mic(monitor):
    if not virtual_mic.AVAILABLE:
        pytest.skip(virtual_mic.MISSING)
    # Fills the kernel cache, so that no command has to compile.
    monitor.warm_up()
    with virtual_mic.VirtualMic() as virtual:
        yield virtual


@pytest.fixture(scope="session")
def speech_48k(demo_clip):
    return read_audio(demo_clip, 48_000)


@pytest.fixture(scope="session")
def speech_wav(speech_48k, tmp_path_factory):
    path = tmp_path_factory.mktemp("speech") / "speech.wav"
    soundfile.write(path, speech_48k, 48_000)
    return path


class Running:
    """A Python process that hears the virtual microphone, and the lines that it prints."""

    def __init__(self, mic, arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.process = mic.spawn([sys.executable, "-u", *arguments], text=True, **pipes)
        self.events = []
        self._lines = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.process.stdout:
            self._lines.put(line)
        self._lines.put(None)

    def line(self):
        return self._lines.get(timeout=DEADLINE_S)

    def until(self, **fields):
        """The next JSON event with these values."""
        deadline = time.monotonic() + DEADLINE_S
        while time.monotonic() < deadline:
            line = self.line()
            assert line is not None, f"ended before {fields}: {self.process.stderr.read()}"
            self.events.append(json.loads(line))
            if fields.items() <= self.events[-1].items():
                return self.events[-1]
        pytest.fail(f"no event with {fields}")

    def outcome(self):
        """The exit status, and stderr less the notice that a busy machine's slow start gives."""
        status = self.process.wait(DEADLINE_S)
        return status, "".join(line for line in self.process.stderr if "not ready yet" not in line)


@pytest.fixture
def python(mic):
    return lambda *arguments: Running(mic, arguments)


@pytest.fixture
def live(python):
    """Starts `tonegraph live --json` after running `patch`. It publishes nowhere unless told."""

    def start(*options, patch=""):
        program = f"{patch}\nfrom tonegraph.cli.app import main\nmain()"
        publish = [] if "--publish" in options else ["--publish", "off"]
        return python("-c", program, "live", "--json", *publish, *options)

    return start


class FakeSoundDevice:
    """Stands in for sounddevice where PulseAudio cannot misbehave.

    Its streams loop `audio`, or the device's own entry in `voices`, in real time.
    """

    class PortAudioError(Exception):
        pass

    def __init__(self, audio):
        self.audio = audio[:, None] * np.ones(32, np.float32)
        self.names = ["Speakers", "Headset"]
        self.default = SimpleNamespace(device=(1, 0))
        self.rate, self.channels = 48_000, 32
        self.streams = []
        self.voices = {}

    def query_hostapis(self):
        return [{"name": "Fake"}]

    def query_devices(self):
        common = {"hostapi": 0, "default_samplerate": 22_050.0}
        inputs = {name: self.channels * (name != "Speakers") for name in self.names}
        return [common | {"name": name, "max_input_channels": count} for name, count in inputs.items()]

    def RawInputStream(self, *, device, samplerate, channels, blocksize, callback, finished_callback, **_):
        if samplerate != self.rate:
            raise self.PortAudioError("Invalid sample rate")
        ended, name = threading.Event(), self.names[device]
        audio = self.voices.get(name, self.audio)

        def deliver():
            began, count = time.monotonic(), 1
            while not ended.wait(began + count * blocksize / samplerate - time.monotonic()):
                rows = (count * blocksize + np.arange(blocksize)) * 48_000 // samplerate % len(audio)
                block = audio[rows, :channels].tobytes()
                callback(block, blocksize, None, SimpleNamespace(input_overflow=False))
                count += 1
            finished_callback()

        stream = Mock(device=name, samplerate=samplerate, channels=channels, ended=ended)
        stream.start, stream.close = threading.Thread(target=deliver, daemon=True).start, ended.set
        self.streams.append(stream)
        return stream


class RecorderThread:
    """Stands in for the recorder's process, so that it sees this one's sounddevice."""

    def __init__(self, request):
        ours, theirs = os.pipe()
        self.stdout, self._output = os.fdopen(ours, "rb"), os.fdopen(theirs, "wb", buffering=0)
        self._thread = threading.Thread(target=self._run, args=(request,))
        self._thread.start()

    def _run(self, request):
        # Once killed, it writes to a closed file.
        with suppress(ValueError):
            recorder.Recorder(self._output, self.kill).run(request)

    def kill(self):
        self._output.close()

    def wait(self):
        self._thread.join(DEADLINE_S)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stdout.close()


@pytest.fixture
def fake_device(speech_48k, monkeypatch):
    fake = FakeSoundDevice(speech_48k[: 8 * 48_000])
    monkeypatch.setitem(sys.modules, "sounddevice", fake)
    monkeypatch.setattr(microphone, "_start_recorder", RecorderThread)
    # A loaded machine may hold the stand-in up for as long as a frozen server would.
    monkeypatch.setattr(recorder, "_SILENT_BEATS", 1_000)
    return fake
