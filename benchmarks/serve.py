"""Live 8 kHz calls in 20 ms frames through `tonegraph serve` on one core, and uploads.

Usage: python benchmarks/serve.py DATA [--model NAME] [--calls N ...]

It needs Linux, two cores and the `benchmarks` extra. The server and its workers share one core, and the
clients have the other. Latency is from sending a hop's last frame to receiving its update.
"""

import io
import json
import os
import re
import select
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
import soxr
from reporting import header, parser, row

from tonegraph.core.timing import RATE
from tonegraph.train.data.corpus import read_corpus

FRAME_S, FRAME_BYTES, CALL_S, SETTLE_S, TARGET_MS = 0.02, 160, 9, 2, 100
HANDSHAKE = (
    "GET /v1/stream?sample_rate=8000&encoding=mulaw HTTP/1.1\r\nHost: 127.0.0.1\r\nUpgrade: websocket\r\n"
    "Connection: Upgrade\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n"
)
# A library's client would cost as much as the server. This header is a binary frame with a mask of zeros.
FRAME_HEADER = b"\x82\xfe" + FRAME_BYTES.to_bytes(2) + bytes(4)
UPDATE_END = re.compile(rb'"type":"update".*?"end":([\d.]+)')


def encoded(samples, rate, format, subtype):
    soundfile.write(file := io.BytesIO(), samples, rate, subtype, format=format)
    return file.getvalue()


@contextmanager
def serving(model, core):
    command = [sys.executable, "-m", "tonegraph.cli", "serve", "--port", "0", "--model", model]
    pinned = ["taskset", "-c", str(core), *command, "--device", "cpu"]
    admitted = []
    # The first start only says how many calls the server admits by default.
    for options in ([], ["--max-sessions", "5000"]):
        with subprocess.Popen([*pinned, *options], stderr=subprocess.PIPE, text=True) as process:
            try:
                line = next(line for line in process.stderr if "listening" in line)
                port, room = map(int, re.search(r":(\d+), with room for (\d+)", line).groups())
                admitted.append(room)
                if options:
                    yield process.pid, port, admitted[0]
            finally:
                process.terminate()


def cpu_s(pid):
    """Of the network process, and of its workers."""

    def own(pid):
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks(pid)) / 1e9

    def tasks(pid):
        return Path(f"/proc/{pid}/task").iterdir()

    children = [child for task in tasks(pid) for child in (task / "children").read_text().split()]
    return np.array([own(pid), sum(map(own, children))])


def place_calls(pid, port, count, phone):
    """Latencies in ms, and CPU ms for each second of a call. Calls are spread evenly over a hop."""
    frames, poll, calls = round(CALL_S / FRAME_S), select.epoll(), {}
    for index in range(count):
        call = socket.create_connection(("127.0.0.1", port))
        call.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        call.sendall(HANDSHAKE.encode())
        assert b" 101 " in call.recv(65_536)
        poll.register(call, select.EPOLLIN)
        calls[call.fileno()] = call, index * 24_007 % (len(phone) - frames * FRAME_BYTES), []
    plan = sorted(
        (frame * FRAME_S + 0.2 * index / count, descriptor, frame)
        for index, descriptor in enumerate(calls)
        for frame in range(frames)
    )
    latencies, before, began = [], cpu_s(pid), time.perf_counter()

    def receive(until):
        while True:
            for descriptor, _ in poll.poll(0):
                call, _, sent = calls[descriptor]
                data, now = call.recv(1 << 20), time.perf_counter()
                assert data, "the server ended a call"
                for end in map(float, UPDATE_END.findall(data)):
                    if end > SETTLE_S:
                        latencies.append(1000 * (now - sent[round(end / FRAME_S) - 1]))
            if time.perf_counter() >= until:
                return
            time.sleep(0.0005)

    try:
        for due, descriptor, frame in plan:
            if time.perf_counter() < began + due:
                receive(began + due)
            call, offset, sent = calls[descriptor]
            at = offset + frame * FRAME_BYTES
            call.sendall(FRAME_HEADER + phone[at : at + FRAME_BYTES])
            sent.append(time.perf_counter())
        receive(time.perf_counter() + 0.5)
    except AssertionError, ConnectionError:
        latencies = [float("inf")] * 2
    spent = cpu_s(pid) - before
    for call, *_ in calls.values():
        call.close()
    time.sleep(1)
    return np.array(latencies), 1000 * spent / (count * CALL_S)


def upload(port, wav):
    began = time.perf_counter()
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/v1/analyse", wav) as reply:
        last = json.loads(reply.read().splitlines()[-1])
    assert last["state"] == "finished"
    return time.perf_counter() - began


def smile_speed(samples):
    import opensmile

    smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02)
    began = time.process_time()
    smile.process_signal(samples, RATE)
    return len(samples) / RATE / (time.process_time() - began)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--calls", type=int, nargs="+", help="counts to try, instead of a search")
    options = arguments.parse_args()
    speech = np.concatenate([clip.audio() for clip in read_corpus(options.data / "ordinary")[:200]])
    phone = encoded(soxr.resample(speech, RATE, 8_000), 8_000, "RAW", "ULAW")
    client_core, server_core = sorted(os.sched_getaffinity(0))[-2:]
    os.sched_setaffinity(0, {client_core})
    smile = smile_speed(speech[: 60 * RATE])
    with serving(options.model, server_core) as (pid, port, admitted):
        print(f"{options.model} admits {admitted} calls by default; openSMILE runs at {smile:.0f}× real time")
        header("Calls", "÷ openSMILE", "Median ms", "p99 ms", "Network CPU ms a second", "Worker's")

        def meets_target(count, label=""):
            latencies, spent = place_calls(pid, port, count, phone)
            median, p99 = np.percentile(latencies, [50, 99], method="higher")
            row(f"{count}{label}", f"{count / smile:.2f}", median, p99, *(f"{ms:.2f}" for ms in spent))
            return p99 <= TARGET_MS

        if options.calls:
            for count in options.calls:
                meets_target(count)
            return
        low, high = 0, 2 * admitted
        for _ in range(5):
            middle = (low + high) // 2
            low, high = (middle, high) if meets_target(middle) else (low, middle)
        short, long = (encoded(np.resize(speech, s * RATE), RATE, "WAV", "PCM_16") for s in (3, 600))
        times = [upload(port, wav) for wav in (short, short, long)]
        uploading = threading.Thread(target=upload, args=(port, long))
        uploading.start()
        meets_target(max(low // 2, 1), ", beside an upload")
        uploading.join()
        print(f"\nCalls a core at p99 ≤ {TARGET_MS} ms: {low}, or {low / smile:.2f}× openSMILE")
        header("Upload", "Seconds", "× real time")
        for name, length_s, spent in zip(
            ("3 s, the first", "3 s", "10 min"), (3, 3, 600), times, strict=True
        ):
            row(name, f"{spent:.2f}", length_s / spent)


if __name__ == "__main__":
    main()
