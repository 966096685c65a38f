"""`tonegraph live` on a virtual microphone: CPU, latency, start-up, recovery and calibration.

Usage: python benchmarks/live.py [AUDIO] [--seconds N] [--model DIR]   (the default is the demo clip)

It takes two minutes, and needs Linux with PulseAudio. What is measured runs on one core, and the sound
server and the subscriber on the others.
"""

import argparse
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import opensmile
import soundfile
import soxr
import zmq
from reporting import header, row

from tonegraph.stream import Monitor
from tonegraph.stream.replay.decoder import read_audio

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
from support import virtual_mic  # noqa: E402

RATE = 48_000
TONEGRAPH = [sys.executable, "-m", "tonegraph.cli"]
CORE = max(os.sched_getaffinity(0))
SETTLE_S = 2


def continuous_speech(audio, model, seconds):
    """The recording's utterances end to end, repeated to this length."""
    samples = read_audio(audio, RATE, end_s=4 * seconds)
    events = Monitor(model).analyse(samples, sample_rate=RATE)
    spans = [samples[int(e.start * RATE) : int(e.end * RATE)] for e in events if e.type == "utterance"]
    return np.resize(np.concatenate(spans), seconds * RATE)


def opensmile_share(speech, rate):
    """The share of a core that eGeMAPS takes offline: the best of two runs."""
    smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.Functionals)
    samples, spent = soxr.resample(speech, RATE, rate), []
    for _ in range(2):
        began = time.process_time()
        smile.process_signal(samples, rate)
        spent.append(time.process_time() - began)
    return min(spent) * RATE / len(speech)


def cpu_seconds(pid):
    """Of the process and its recorder."""
    threads = list(Path(f"/proc/{pid}/task").iterdir())
    children = [child for thread in threads for child in (thread / "children").read_text().split()]
    own = sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9
    return own + sum(map(cpu_seconds, children))


def drain(descriptor):
    with suppress(OSError):
        while os.read(descriptor, 65_536):
            pass


class Bench:
    """A virtual microphone, and a plain pyzmq subscriber to the monitors started on it."""

    def __init__(self, mic, folder, model):
        self.mic, self.folder = mic, folder
        # ALSA's default reports 44.1 kHz, whatever the server's rate.
        self.options = ["--mic", "monitor", *(["--model", model] if model else [])]
        self.endpoint = virtual_mic.free_endpoint()
        # The first run of each command fills the bytecode cache, even where the environment turns it off.
        mic.environment.pop("PYTHONDONTWRITEBYTECODE", None)
        mic.environment |= {"PYTHONPYCACHEPREFIX": str(folder), "TONEGRAPH_HOME": str(folder)}
        mic.environment |= {"TERM": "xterm-256color", "COLUMNS": "80", "LINES": "24", "PYTHONUTF8": "1"}

    def spawn(self, command, stdout=subprocess.DEVNULL):
        process = self.mic.spawn(command, stdout=stdout)
        os.sched_setaffinity(process.pid, {CORE})
        return process

    def seconds_to_run(self, command, runs=3):
        """The median wall time, after one run that warms the caches."""
        spent = []
        for _ in range(runs + 1):
            began = time.perf_counter()
            if self.spawn(command).wait():
                sys.exit(f"{command} failed")
            spent.append(time.perf_counter() - began)
        return statistics.median(spent[1:])

    def start(self, program=TONEGRAPH, stdout=subprocess.DEVNULL):
        """Start `live`, and return it once a subscriber has heard that it is listening."""
        self.socket = zmq.Context.instance().socket(zmq.SUB)
        self.socket.rcvtimeo, self.socket.reconnect_ivl = 120_000, 10
        self.socket.subscribe("")
        self.socket.connect(self.endpoint)
        process = self.spawn([*program, "live", "--publish", self.endpoint, *self.options], stdout)
        self.seconds_until("listening")
        return process

    def stop(self, process):
        process.send_signal(signal.SIGINT)
        process.wait()
        self.socket.close()

    def receive(self):
        payload = self.socket.recv_multipart()[1]
        return time.time(), json.loads(payload)

    def seconds_until(self, state):
        began = time.perf_counter()
        while self.receive()[1].get("state") != state:
            pass
        return time.perf_counter() - began

    def listen(self, speech, ui):
        """The share of a core, the share of hops with an update, and each update's two latencies in ms."""
        soundfile.write(wav := self.folder / "speech.wav", speech, RATE)
        trace = self.folder / "arrivals.json"
        ours, theirs = os.openpty() if ui else os.pipe()
        threading.Thread(target=drain, args=(ours,), daemon=True).start()
        process = self.start([sys.executable, Path(__file__).with_name("live_traced.py"), trace], theirs)
        os.close(theirs)
        player, began = self.mic.play(wav), time.time()
        while self.receive()[0] < began + SETTLE_S:
            pass
        cpu_before, settled, received = cpu_seconds(process.pid), time.time(), []
        while time.time() < began + len(speech) / RATE:
            received.append(self.receive())
        cpu, elapsed = cpu_seconds(process.pid) - cpu_before, time.time() - settled
        self.stop(process)
        player.wait()
        if any(event.get("dropped_s") for _, event in received):
            sys.exit("audio was dropped, so the machine is too busy to measure on")
        updates = [(arrived, event) for arrived, event in received if event["type"] == "update"]
        ready = hop_readiness(json.loads(trace.read_text()))
        latencies = [(at - ready(event["end"]), at - event["unix_time"]) for at, event in updates]
        return cpu / elapsed, 0.2 * len(updates) / elapsed, 1_000 * np.array(latencies)


def hop_readiness(arrivals):
    """A function from a hop's end to when the block arrived that lets the resampler complete it."""
    resampler = soxr.ResampleStream(RATE, 16_000, 1)
    resampled = np.cumsum([len(resampler.resample_chunk(np.zeros(n, np.float32))) for n, _ in arrivals])
    return lambda end_s: arrivals[np.searchsorted(resampled, round(end_s * 16_000))][1]


def start_up(bench):
    torch = bench.seconds_to_run([sys.executable, "-c", "import torch"])
    spent = []
    for _ in range(4):
        began = time.perf_counter()
        process = bench.start()
        spent.append(time.perf_counter() - began)
        bench.stop(process)
    listening, usage = statistics.median(spent[1:]), bench.seconds_to_run([*TONEGRAPH, "--help"])
    row("`import torch`", f"{torch:.2f} s", "")
    row("Start to listening", f"{listening:.2f} s, {listening / torch:.2f}× that", "< 1×")
    row("`--help`", f"{usage:.2f} s, {usage / torch:.2f}× that", "< 0.2×")


def cpu_and_latency(bench, speech):
    narrow, wide = opensmile_share(speech, 16_000), opensmile_share(speech, RATE)
    row("openSMILE eGeMAPS offline, at 16 kHz; at 48 kHz", f"{narrow:.2%}; {wide:.2%} of a core", "")
    (off, talking, quiet), (on, _, drawn) = bench.listen(speech, ui=False), bench.listen(speech, ui=True)
    measured = f"{off:.2%} of a core, {off / narrow:.2f}×; {off / wide:.2f}× openSMILE"
    row(f"Live at 48 kHz, UI off, speech in {talking:.0%} of hops", measured, "≤ 2×")
    row("Live, UI on at 80×24", f"{on:.2%} of a core, {on / off:.2f}× UI off", "≤ 1.5×")
    latencies = np.concatenate((quiet, drawn))
    for column, (since, target) in enumerate((("its hop being ready", 25), ("capture", 150))):
        measured = "median {:.1f} ms, p99 {:.1f} ms".format(*np.percentile(latencies[:, column], [50, 99]))
        row(f"To a subscriber from {since}, {len(latencies)} updates", measured, f"p99 ≤ {target} ms")


def recovery(bench):
    process = bench.start()
    bench.mic.server.kill()
    row("Sound server killed, to `device_lost`", f"{bench.seconds_until('device_lost'):.2f} s", "≤ 3 s")
    # Long enough for the retries to reach their slowest pace.
    time.sleep(3)
    began = time.perf_counter()
    bench.mic.start_server()
    bench.seconds_until("listening")
    row("Server restarted, to `listening`", f"{time.perf_counter() - began:.2f} s", "≤ 4 s")
    bench.mic.server.send_signal(signal.SIGSTOP)
    row("Server frozen, to `device_lost`", f"{bench.seconds_until('device_lost'):.2f} s", "≤ 3 s")
    began = time.perf_counter()
    bench.stop(process)
    row("Ctrl-C while frozen, to exit", f"{time.perf_counter() - began:.2f} s", "≤ 3 s")


def calibration(bench, speech):
    for name, seconds in (("10 s", 10), ("10 min", 600)):
        soundfile.write(wav := bench.folder / "calm.wav", np.resize(speech, seconds * RATE), RATE)
        spent = bench.seconds_to_run([*TONEGRAPH, "calibrate", "Anna", wav, "--overwrite"], runs=1)
        row(f"`calibrate` from a file of {name}", f"{spent:.2f} s", "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio", nargs="?", default=ROOT / "cli" / "demo.opus")
    parser.add_argument("--seconds", type=int, default=30, help="of speech, with the UI off and again on")
    parser.add_argument("--model")
    arguments = parser.parse_args()
    if not virtual_mic.AVAILABLE:
        sys.exit(virtual_mic.MISSING)
    os.sched_setaffinity(0, os.sched_getaffinity(0) - {CORE} or {CORE})
    speech = continuous_speech(arguments.audio, arguments.model, arguments.seconds)
    header("What", "Measured", "Target")
    with tempfile.TemporaryDirectory() as folder, virtual_mic.VirtualMic() as mic:
        bench = Bench(mic, Path(folder), arguments.model)
        start_up(bench)
        cpu_and_latency(bench, speech)
        recovery(bench)
        calibration(bench, speech)


if __name__ == "__main__":
    main()
