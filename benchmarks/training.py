"""Time `tonegraph train` and `evaluate` as users run them, in one process, on a small and a larger corpus.

Usage: python benchmarks/training.py [RECIPE...]

The clips are 3 s stretches of the demo clip with arbitrary labels, so the scores mean nothing.
"""

import csv
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from child_usage import TONEGRAPH, usage_of

from tonegraph.core.timing import RATE
from tonegraph.stream.replay.decoder import read_audio

SIZES = (18, 180)
CLIP_S = 3
# The networks train for one epoch; liu leaves out openSMILE and VGG-16.
SETTINGS = {
    "pentari": [],
    "graph": [],
    "egemaps": [],
    "forest": [],
    "resnet": ["epochs=1"],
    "liu": ["epochs=1", "features=mfcc,boaw_mfcc"],
}


def write_corpus(folder, count):
    speech = read_audio(Path(__file__).parents[1] / "cli" / "demo.opus")
    starts = np.linspace(0, len(speech) - CLIP_S * RATE, count, dtype=int)
    rows = [(f"{i}.wav", i % 3, ("angry", "sad")[i % 2], i % 5) for i in range(count)]
    folder.mkdir()
    for (name, *_), start in zip(rows, starts, strict=True):
        soundfile.write(folder / name, speech[start : start + CLIP_S * RATE], RATE)
    with (folder / "manifest.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("file", "speaker", "emotion", "arousal"), *rows])
    return folder


def seconds(cache, *arguments):
    environment = os.environ | {"TONEGRAPH_CACHE": str(cache)}
    return usage_of(*TONEGRAPH, *arguments, "--jobs", 1, "--device", "cpu", env=environment).wall_s


def main(scratch, recipes):
    corpora = {count: write_corpus(scratch / str(count), count) for count in SIZES}
    print(
        "| Recipe | Clips of 3 s | `train`, s | `evaluate`, 3 folds, features cached, s |\n|---|--:|--:|--:|"
    )
    for recipe in recipes:
        options = ["--recipe", recipe, *(f"--set={pair}" for pair in SETTINGS.get(recipe, []))]
        for count, corpus in corpora.items():
            cache = scratch / f"{recipe}-{count}"
            training = seconds(cache, "train", corpus, "--output", cache / "model", *options)
            scoring = seconds(cache, "evaluate", corpus, *options)
            print(f"| `{recipe}` | {count} | {training:.1f} | {scoring:.1f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), sys.argv[1:] or SETTINGS)
