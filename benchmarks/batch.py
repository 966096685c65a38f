"""Two workers against one, through `tonegraph replay`: on local cores, and on a Dask cluster on loopback.

Usage: python benchmarks/batch.py [AUDIO]   (the default is the demo clip, which is repeated)
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import soundfile
from distributed import Client

from tonegraph.cli.commands.demo import CLIP
from tonegraph.core.timing import RATE
from tonegraph.stream.replay.decoder import read_audio

FILES, FILE_S = 40, 120


def make_archive(folder, audio):
    folder.mkdir()
    samples = np.resize(read_audio(audio, end_s=FILE_S), FILE_S * RATE)
    for number in range(FILES):
        soundfile.write(folder / f"{number:02}.wav", np.roll(samples, number * RATE), RATE)


def replay(archive, *options):
    """Wall-clock seconds for the whole command, and the results that it wrote."""
    with tempfile.TemporaryDirectory() as output:
        command = [sys.executable, "-m", "tonegraph.cli", "replay", archive, "--output-dir", output, *options]
        began = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        return time.perf_counter() - began, [
            path.read_bytes() for path in sorted(Path(output).glob("*.jsonl"))
        ]


def start_dask(stack, *arguments):
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    process = subprocess.Popen([sys.executable, "-m", "dask", *arguments, *local], stderr=subprocess.DEVNULL)
    stack.enter_context(process)
    stack.callback(process.kill)


def on_dask(archive):
    """A run with one worker, then with two. A worker's time includes loading the model."""
    for workers in (1, 2):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        address = f"tcp://127.0.0.1:{port}"
        with ExitStack() as stack:
            start_dask(stack, "scheduler", "--port", str(port))
            for _ in range(workers):
                start_dask(stack, "worker", address, "--nthreads", "1", "--no-nanny")
            with Client(address, timeout=60) as client:
                client.wait_for_workers(workers, timeout=60)
            yield replay(archive, "--scheduler", address)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        archive = Path(scratch) / "archive"
        make_archive(archive, sys.argv[1] if len(sys.argv) > 1 else CLIP)
        # Fills the kernel cache.
        replay(archive / "00.wav")
        runs = {"--jobs": [replay(archive, "--jobs", n) for n in "12"], "--scheduler": list(on_dask(archive))}
    expected = runs["--jobs"][0][1]
    if len(expected) != FILES or any(results != expected for pair in runs.values() for _, results in pair):
        sys.exit("the runs' results differ")
    print(f"{FILES} WAV files of {FILE_S} s to JSON Lines, on {os.cpu_count()} cores; all results equal.\n")
    print("| Spread by | One worker | Two workers | Speed-up | Two workers, × real time |")
    print("|---|---|---|---|---|")
    for name, ((one, _), (two, _)) in runs.items():
        print(f"| `{name}` | {one:.1f} s | {two:.1f} s | {one / two:.2f}× | {FILES * FILE_S / two:.0f} |")


if __name__ == "__main__":
    main()
