"""`tonegraph replay` of files and folders, start-up included: by input, by workers, and on a GPU.

Usage: python benchmarks/batch.py [AUDIO] [--model NAME] [--gpu]   (by default, the demo clip repeated)
"""

import argparse
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import soundfile
import soxr
from child_usage import TONEGRAPH, usage_of
from reporting import header, row

from tonegraph.cli.commands.demo import CLIP
from tonegraph.core.timing import RATE
from tonegraph.stream import read_log
from tonegraph.stream.replay.decoder import read_audio

# Files, seconds each, rate and channels.
INPUTS = {
    "One short file": (1, 10, RATE, 1),
    "Two minutes": (1, 120, RATE, 1),
    "Twenty minutes": (1, 1_200, RATE, 1),
    "Stereo at 48 kHz, four minutes": (1, 240, 48_000, 2),
    "200 clips of 3 s": (200, 3, RATE, 1),
}
FOR_WORKERS = (32, 45, RATE, 1)
FOR_GPU = (128, 120, RATE, 1)


def make_folder(parent, speech, files, seconds, rate, channels):
    folder = Path(tempfile.mkdtemp(dir=parent))
    for number in range(files):
        samples = soxr.resample(np.resize(np.roll(speech, number * RATE), seconds * RATE), RATE, rate)
        soundfile.write(folder / f"{number:03}.wav", samples[:, None] * [1, 0.7][:channels], rate)
    return folder


def replay(folder, *options):
    """What the command cost, and the times of the utterances that it stored."""
    with tempfile.TemporaryDirectory() as output:
        usage = usage_of(*TONEGRAPH, "replay", folder, "--output-dir", output, *options)
        logs = map(read_log, sorted(Path(output).glob("*.jsonl")))
        return usage, [[(e.start, e.end) for e in log if e.type == "utterance"] for log in logs]


def start_dask(stack, *arguments):
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    process = subprocess.Popen([sys.executable, "-m", "dask", *arguments, *local], stderr=subprocess.DEVNULL)
    stack.enter_context(process)
    stack.callback(process.kill)


def on_dask(folder, model):
    """A run with one worker, then with two. A worker's time includes loading the model."""
    from distributed import Client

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
            yield replay(folder, *model, "--scheduler", address)


def by_input(scratch, speech, model):
    header("Input", "Seconds", "× real time", "Peak MB")
    for name, shape in INPUTS.items():
        usage, _ = replay(make_folder(scratch, speech, *shape), *model)
        row(name, f"{usage.wall_s:.2f}", round(shape[0] * shape[1] / usage.wall_s), round(usage.peak_mb))


def by_workers(scratch, speech, model):
    folder, (files, seconds, *_) = make_folder(scratch, speech, *FOR_WORKERS), FOR_WORKERS
    runs = {
        "--jobs": [replay(folder, *model, "--jobs", n) for n in "12"],
        "--scheduler": [*on_dask(folder, model)],
    }
    expected = runs["--jobs"][0][1]
    if len(expected) != files or any(found != expected for pair in runs.values() for _, found in pair):
        sys.exit("the runs' utterances differ")
    print(f"\n{files} files of {seconds} s, on {os.cpu_count()} cores, with the same utterances each time.")
    header("Spread by", "One worker, s", "Two workers, s", "Speed-up")
    for name, ((one, _), (two, _)) in runs.items():
        row(f"`{name}`", one.wall_s, two.wall_s, f"{one.wall_s / two.wall_s:.2f}×")


def on_gpu(scratch, speech, model):
    """One core is timed on a part of the folder."""
    files, seconds, *format = FOR_GPU
    part, whole = (make_folder(scratch, speech, count, seconds, *format) for count in (16, files))
    one_core = 16 * seconds / replay(part, *model, "--device", "cpu")[0].wall_s
    header(f"{files} files of {seconds} s", "× real time", "÷ one core")
    row("One core", round(one_core), 1.0)
    for jobs in (1, 4, 8):
        speed = files * seconds / replay(whole, *model, "--device", "cuda", "--jobs", jobs)[0].wall_s
        row(f"`--device cuda --jobs {jobs}`", round(speed), speed / one_core)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("audio", nargs="?", default=CLIP)
    parser.add_argument("--model", default="default")
    parser.add_argument("--gpu", action="store_true", help="time CUDA against one core, and nothing else")
    arguments = parser.parse_args()
    speech, model = read_audio(arguments.audio, end_s=1_200), ["--model", arguments.model]
    with tempfile.TemporaryDirectory() as scratch:
        # Fills the kernel cache.
        replay(make_folder(scratch, speech, 1, 10, RATE, 2), *model)
        for table in [on_gpu] if arguments.gpu else [by_input, by_workers]:
            table(scratch, speech, model)


if __name__ == "__main__":
    main()
