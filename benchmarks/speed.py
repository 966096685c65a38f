"""The shipped models beside openSMILE and wav2vec2, on one core and on real speech.

Usage: python benchmarks/speed.py DATA [--model NAME ...] [--only TABLE ...]

It needs Linux and the `benchmarks` extra. Calls through `serve` are in benchmarks/serve.py, latency is in
benchmarks/live.py, and the GPU is in benchmarks/gpu.py.
"""

import argparse
import functools
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
import soxr
from child_usage import TONEGRAPH, usage_of
from reporting import header, resident_mb, row

from tonegraph.core.timing import RATE
from tonegraph.stream import Monitor, Segment
from tonegraph.stream.events import encode
from tonegraph.stream.pipeline.segmentation import find_speech
from tonegraph.train.data.corpus import read_corpus

SHORT_S, USUAL_S, LONG_S = 3, 120, 1_200
# The peers' cost is proportional to the audio, so they are given at most this much of it.
SMILE_S, WAV2VEC_S = 60, 20
CALLS, CALL_S = 40, 8


def times_real_time(length_s, function, *arguments, repeats=2, **keywords):
    spent = []
    for _ in range(repeats):
        began = time.perf_counter()
        function(*arguments, **keywords)
        spent.append(time.perf_counter() - began)
    return length_s / min(spent)


class Bench:
    def __init__(self, data, models, folder):
        clips = read_corpus(data / "ordinary")
        self.speech = np.resize(np.concatenate([clip.audio() for clip in clips[:300]]), LONG_S * RATE)
        others = [clip.audio() for clip in clips[::40]]
        turns = [clip[run.piece.start : run.piece.end] for clip in others for run in find_speech(clip)]
        self.crowd = np.concatenate(turns)[: USUAL_S * RATE]
        self.folder, self.monitors = folder, {name: Monitor(name, device="cpu") for name in models}
        for monitor in self.monitors.values():
            monitor.warm_up()

    def wav(self, samples):
        soundfile.write(path := self.folder / "audio.wav", samples, RATE)
        return path

    def smile_speed(self, samples):
        import opensmile

        smile, part = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02), samples[: SMILE_S * RATE]
        return times_real_time(len(part) / RATE, smile.process_signal, part, RATE)

    @functools.cached_property
    def wav2vec_speed(self):
        import torch
        from transformers import Wav2Vec2Model

        torch.set_num_threads(1)
        wav2vec = Wav2Vec2Model.from_pretrained("facebook/wav2vec2-base-960h").eval()
        parts = torch.from_numpy(self.speech[: WAV2VEC_S * RATE]).reshape(-1, 1, 10 * RATE)
        with torch.inference_mode():
            return max(times_real_time(10, wav2vec, part, repeats=1) for part in parts)

    def replay_speed(self, monitor, samples, **options):
        def replay(path):
            return sum(len(encode(event)) for event in monitor.analyse(path, **options))

        length_s = len(samples) / RATE
        return times_real_time(length_s, replay, self.wav(samples), repeats=10 if length_s < 10 else 2)

    def replay(self):
        inputs = {f"{length} s": self.speech[: length * RATE] for length in (SHORT_S, USUAL_S)}
        wav2vec = self.wav2vec_speed
        header("Replay of", "Model", "× real time", "openSMILE", "÷ openSMILE", "÷ wav2vec2")
        for name, samples in (inputs | {"a crowd without pauses": self.crowd}).items():
            smile = self.smile_speed(samples)
            for model, monitor in self.monitors.items():
                ours = self.replay_speed(monitor, samples)
                row(name, model, round(ours), round(smile), f"{ours / smile:.2f}", ours / wav2vec)

    def calls(self):
        narrow = soxr.resample(self.speech[: CALLS * CALL_S * RATE], RATE, 8_000).clip(-1, 1) * 32_767
        frames = narrow.astype("<i2").reshape(CALLS, -1, 160).swapaxes(0, 1)
        moments, smile = (
            [[frame.tobytes() for frame in moment] for moment in frames],
            self.smile_speed(self.speech),
        )
        header(f"{CALLS} calls at 8 kHz, 20 ms frames", "Model", "Calls a core", "÷ openSMILE", "MB a call")
        for model, monitor in self.monitors.items():
            one_by_one = lambda streams, blocks: [s.push(b) for s, b in zip(streams, blocks, strict=True)]  # noqa: E731
            for name, push in (("`push_many`", monitor.push_many), ("`push`", one_by_one)):
                before, began = resident_mb(), time.perf_counter()
                streams = [monitor.stream(8_000) for _ in range(CALLS)]
                for moment in moments:
                    push(streams, moment)
                ours, grown = CALLS * CALL_S / (time.perf_counter() - began), resident_mb() - before
                # Later rounds reuse the memory that the first one took.
                row(
                    name,
                    model,
                    round(ours),
                    f"{ours / smile:.2f}",
                    grown / CALLS if push != one_by_one else "",
                )

    def options(self):
        header("× real time, with", "Model", f"{SHORT_S} s", f"{USUAL_S} s")
        for model, monitor in self.monitors.items():
            speeds = {}
            for length in (SHORT_S, USUAL_S):
                speech = self.speech[: length * RATE]
                other = self.speech[-len(speech) :]
                segments = [Segment(start, start + 3, f"P{start % 2}") for start in range(0, length, 3)]
                for name, samples, options in (
                    ("features", speech, {"features": True}),
                    ("alerts", speech, {"alerts": ["angry", "sad:10"]}),
                    ("segments", speech, {"segments": segments}),
                    ("hindsight", speech, {"hindsight": True}),
                    ("one voice in stereo", speech[:, None] * [1, 0.7], {}),
                    ("a voice on each channel", np.column_stack((speech, other)), {}),
                ):
                    speeds.setdefault(name, []).append(round(self.replay_speed(monitor, samples, **options)))
            for name, figures in speeds.items():
                row(name, model, *figures)

    def memory(self):
        header("Model", f"Peak MB, {USUAL_S} s", f"Peak MB, {LONG_S} s")
        for model in self.monitors:
            paths = (self.wav(self.speech[: length * RATE]) for length in (USUAL_S, LONG_S))
            peaks = [
                usage_of(*TONEGRAPH, "replay", path, "--json", "--model", model).peak_mb for path in paths
            ]
            row(model, *map(round, peaks))

    def start(self):
        path = self.wav(self.speech[: SHORT_S * RATE])
        header("Seconds from the command", "Model", "First event", "First estimate", "Exit")
        for model in self.monitors:
            environment = os.environ | {"NUMBA_CACHE_DIR": str(self.folder / f"cache-{Path(model).name}")}
            starts = [
                _start([*TONEGRAPH, "replay", path, "--json", "--model", model], environment)
                for _ in range(4)
            ]
            for name, seconds in (("The very first start", starts[0]), ("A warm start", min(starts[1:]))):
                row(name, model, *(f"{value:.2f}" for value in seconds))


def _start(command, environment):
    began = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
    ) as process:
        lines = [(time.perf_counter() - began, line) for line in process.stdout]
    return lines[0][0], next(at for at, line in lines if b'"update"' in line), time.perf_counter() - began


def main():
    tables = ["calls", "replay", "options", "memory", "start"]
    arguments = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    arguments.add_argument("data", type=Path, help="the folder of corpora that docs/model-card.md describes")
    arguments.add_argument("--model", nargs="+", default=["fast", "default"])
    arguments.add_argument("--only", nargs="+", choices=tables, default=tables)
    options = arguments.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.data, options.model, Path(scratch))
        for table in options.only:
            getattr(bench, table)()


if __name__ == "__main__":
    main()
