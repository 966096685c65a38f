"""`train --from` with 100 EmoTale clips: its time, the gain on unseen speakers, and what stays as it was.

The clips are drawn from the validation speakers, and the figures are on the test speakers.
"""

import csv
import os
import tempfile
from pathlib import Path

import numpy as np
from child_usage import TONEGRAPH, usage_of
from reporting import header, parser, row

from tonegraph.stream import Monitor
from tonegraph.train.data.corpus import read_corpus
from tonegraph.train.evaluate.comparison import compare
from tonegraph.train.evaluate.results import summarise
from tonegraph.train.evaluate.scoring import score_clip


def write_draw(path, clips, count, seed):
    chosen = [clips[at] for at in np.random.default_rng(seed).permutation(len(clips))[:count]]
    with path.open("w", newline="") as file:
        rows = [(clip.path, clip.speaker.partition("/")[2], clip.label) for clip in chosen]
        csv.writer(file).writerows([("file", "speaker", "emotion"), *rows])
    return path


def scores_of(model, *corpora):
    monitor = Monitor(model, device="cpu")
    return monitor.labels, *({clip: score_clip(monitor, clip) for clip in clips} for clips in corpora)


def kept(labels, acted, calm):
    """Arousal's and valence's CCC, and the shares of calm talk's time shown as neutral and as uncertain."""
    ccc, shares = summarise(acted, labels).ccc, summarise(calm, labels).speech_share
    return (
        *(f"{ccc[name]:.2f}" for name in ("arousal", "valence")),
        *(100.0 * shares.get(label, 0) for label in ("neutral", "uncertain")),
    )


def main(arguments, scratch):
    emotale = read_corpus(arguments.data / "emotale")
    pool = [clip for clip in emotale if clip.split == "validation"]
    acted = [clip for clip in emotale if clip.split == "test"]
    calm = [c for c in read_corpus(arguments.data / "talk") if c.corpus == "coraa" and c.split == "test"]
    labels, before, calm_before = scores_of(arguments.model, acted, calm)
    header(
        "Model", "CPU s", "Peak MB", "UAR", "Gain (95% over speakers)", "UAR on the first model's labels",
        "Arousal CCC", "Valence CCC", "Calm talk: neutral %", "uncertain %",
    )  # fmt: skip
    for seed in range(arguments.draws):
        data, model = (
            write_draw(scratch / f"{seed}.csv", pool, arguments.clips, seed),
            scratch / f"model-{seed}",
        )
        command = ("train", data, "--from", arguments.model, "-o", model, "--jobs", 1, "--device", "cpu")
        usage = usage_of(
            *TONEGRAPH, *command, env=os.environ | {"TONEGRAPH_CACHE": str(scratch / f"cache-{seed}")}
        )
        new_labels, after, calm_after = scores_of(model, acted, calm)
        result = compare(before, after, labels, new_labels, seed=0)
        every = result.lines[0]
        old = next((line for line in result.lines[1:] if line.name.startswith("UAR")), every)
        if not seed:
            row(arguments.model, "", "", every.before, "", old.before, *kept(labels, before, calm_before))
        gain = "{:+.1f} ({:+.1f} to {:+.1f})".format(every.after - every.before, *result.gain_interval)
        cost = usage.cpu_s, round(usage.peak_mb)
        row(
            f"Adapted, draw {seed}", *cost, every.after, gain, old.after, *kept(new_labels, after, calm_after)
        )


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--clips", type=int, default=100)
    options.add_argument("--draws", type=int, default=1)
    with tempfile.TemporaryDirectory() as folder:
        main(options.parse_args(), Path(folder))
