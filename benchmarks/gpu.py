"""A batch of recordings on one GPU, fed by several worker processes, against one core.

Usage: python benchmarks/gpu.py [AUDIO] [--model NAME] [--workers N ...] [--profile]

Each worker pushes its streams together, as `replay --jobs` does, and encodes their events. Start-up is timed
apart; benchmarks/batch.py --gpu includes it. AUDIO is speech, by default the demo clip, which is repeated.
"""

import argparse
import cProfile
import multiprocessing
import os
import pstats
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from reporting import header, row

from tonegraph.cli.commands.demo import CLIP
from tonegraph.core.timing import RATE
from tonegraph.stream import Monitor
from tonegraph.stream.events import encode
from tonegraph.stream.replay.decoder import read_audio

BLOCK_S = 10
# Streams at once, and seconds in each.
ON_CPU, ON_GPU = (2, 120), (32, 120)


def analyse(monitor, speech, streams, seconds):
    """How many utterances there were."""
    recording = np.resize(speech, (seconds + streams) * RATE)
    opened, utterances = [monitor.stream() for _ in range(streams)], 0
    moments = [
        [recording[(start + own) * RATE :][: BLOCK_S * RATE] for own in range(streams)]
        for start in range(0, seconds, BLOCK_S)
    ]
    for blocks in [*moments, [None] * streams]:
        for events in monitor.push_many(opened, blocks):
            utterances += sum(b'"type":"utterance"' in encode(event) for event in events)
    return utterances


def work(options, device, size, barrier):
    began, speech = time.time(), read_audio(options.audio)
    monitor = Monitor(options.model, device=device)
    analyse(monitor, speech, size[0], BLOCK_S)
    ready = time.time()
    barrier.wait(120)
    start = time.time()
    return analyse(monitor, speech, *size), ready - began, start, time.time()


def measure(options, device, size, workers):
    """Times real time, utterances a minute, and the slowest worker's seconds to start."""
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(workers, context) as pool:
        barrier = manager.Barrier(workers)
        futures = [pool.submit(work, options, device, size, barrier) for _ in range(workers)]
        utterances, startups, starts, ends = zip(*(future.result() for future in futures), strict=True)
    audio_s = workers * size[0] * size[1]
    return audio_s / (max(ends) - min(starts)), 60 * sum(utterances) / audio_s, max(startups)


def main():
    arguments = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    arguments.add_argument("audio", nargs="?", default=CLIP)
    arguments.add_argument("--model", default="default")
    arguments.add_argument("--device", default="cuda", help="cpu shows what the workers gain without a GPU")
    arguments.add_argument("--workers", type=int, nargs="+", default=[1, os.cpu_count()])
    arguments.add_argument("--profile", action="store_true", help="also show where one worker's time goes")
    options = arguments.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    header("Device", "Workers", "× real time", "÷ one core", "Utterances a minute", "Start-up, s")
    core, *rest = measure(options, "cpu", ON_CPU, 1)
    row("cpu", 1, round(core), 1.0, *rest)
    size = ON_CPU if options.device == "cpu" else ON_GPU
    for workers in options.workers:
        speed, *rest = measure(options, options.device, size, workers)
        row(options.device, workers, round(speed), speed / core, *rest)
    if options.profile:
        monitor, speech = Monitor(options.model, device=options.device), read_audio(options.audio)
        analyse(monitor, speech, size[0], BLOCK_S)
        with cProfile.Profile() as profile:
            analyse(monitor, speech, size[0], 3 * BLOCK_S)
        pstats.Stats(profile).strip_dirs().sort_stats("tottime").print_stats(25)


if __name__ == "__main__":
    main()
