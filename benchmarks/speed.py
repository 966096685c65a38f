"""Replay beside openSMILE and wav2vec2, many calls at once, and memory: on one core, on real speech.

Usage: python benchmarks/speed.py DATA [--model DIR] [--live]

It needs Linux and the `benchmarks` extra. `--live` goes on to benchmarks/live.py, on the same speech.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import opensmile
import soundfile
import soxr
import torch
from reporting import header, parser, resident_mb, row
from transformers import Wav2Vec2Model

from tonegraph.core.timing import RATE
from tonegraph.stream import Monitor
from tonegraph.stream.events import encode
from tonegraph.stream.pipeline.segmentation import find_speech
from tonegraph.train.data.corpus import read_corpus

LENGTHS_S = (3, 60, 360, 3600)
# The peers' cost is proportional to the audio, so they are given at most this much of it.
SMILE_S, WAV2VEC_S = 360, 20
CALLS, CALL_S = 50, 30
SMILE_PROGRAM = "import sys, opensmile as o; o.Smile(o.FeatureSet.eGeMAPSv02).process_file(sys.argv[1])"
# A child inherits its parent's peak memory, so a small process stands between.
PEAK_PROGRAM = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
)


def seconds(function, *arguments, repeats=1):
    spent = []
    for _ in range(repeats):
        began = time.perf_counter()
        function(*arguments)
        spent.append(time.perf_counter() - began)
    return min(spent)


def command(*words):
    """Wall-clock seconds and peak megabytes."""
    began = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", PEAK_PROGRAM, sys.executable, *map(str, words)])
    return time.perf_counter() - began, float(peak)


def as_json(monitor, path):
    return sum(len(encode(event)) for event in monitor.analyse(path))


@torch.inference_mode()
def encode_with(wav2vec, samples):
    for start in range(0, len(samples), 10 * RATE):
        wav2vec(torch.from_numpy(samples[None, start : start + 10 * RATE]))


def replay(monitor, model, recordings, folder):
    smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.Functionals)
    wav2vec = Wav2Vec2Model.from_pretrained("facebook/wav2vec2-base-960h").eval()
    header(
        "Audio", "API, × real time", "openSMILE", "wav2vec2", "API ÷ openSMILE", "API ÷ wav2vec2",
        "Command, s", "openSMILE script, s", "Peak MB",
    )  # fmt: skip
    for name, samples in recordings:
        path, length = folder / "audio.wav", len(samples) / RATE
        soundfile.write(path, samples, RATE)
        repeats = 5 if length < 10 else 2 if length < 100 else 1
        ours = length / seconds(as_json, monitor, path, repeats=repeats)
        theirs = min(length, SMILE_S) / seconds(
            smile.process_signal, samples[: SMILE_S * RATE], RATE, repeats=repeats
        )
        large = min(length, WAV2VEC_S) / seconds(
            encode_with, wav2vec, samples[: WAV2VEC_S * RATE], repeats=min(repeats, 2)
        )
        wall, peak = command("-m", "tonegraph.cli", "replay", path, "--json", "--model", model)
        script = command("-c", SMILE_PROGRAM, path)[0] if length <= SMILE_S else ""
        row(name, round(ours), round(theirs), large, ours / theirs, ours / large, wall, script, round(peak))


def calls(monitor, speech):
    narrow = (soxr.resample(speech[: CALLS * CALL_S * RATE], RATE, 8_000).clip(-1, 1) * 32_767).astype("<i2")
    frames = [[frame.tobytes() for frame in call.reshape(-1, 160)] for call in narrow.reshape(CALLS, -1)]
    before, began = resident_mb(), time.perf_counter()
    streams = [monitor.stream(8_000) for _ in frames]
    for moment in zip(*frames, strict=True):
        for stream, frame in zip(streams, moment, strict=True):
            stream.push(frame)
    speed, grown = CALL_S / (time.perf_counter() - began), resident_mb() - before
    header("Interleaved 8 kHz calls, 20 ms frames", "× real time", "MB a call")
    row(CALLS, speed, grown / CALLS)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--live", action="store_true")
    options, cores = arguments.parse_args(), os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    torch.set_num_threads(1)
    clips = [clip.audio() for clip in read_corpus(options.data / "ordinary")]
    speech = np.resize(np.concatenate(clips), LENGTHS_S[-1] * RATE)
    turns = (clip[run.piece.start : run.piece.end] for clip in clips[::10] for run in find_speech(clip))
    crowd = np.concatenate(list(turns))[: SMILE_S * RATE]
    recordings = [(f"{length} s", speech[: length * RATE]) for length in LENGTHS_S]
    monitor = Monitor(options.model)
    monitor.warm_up()
    with tempfile.TemporaryDirectory() as scratch:
        calls(monitor, speech)
        replay(monitor, options.model, [*recordings, ("no pause, over 100 voices", crowd)], Path(scratch))
        if options.live:
            os.sched_setaffinity(0, cores)
            soundfile.write(path := Path(scratch) / "live.wav", speech[: SMILE_S * RATE], RATE)
            live = Path(__file__).with_name("live.py")
            subprocess.run([sys.executable, live, path, "--model", options.model], check=True)


if __name__ == "__main__":
    main()
