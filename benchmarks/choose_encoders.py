"""Choose the encoders' settings on validation speech: train several side by side, and probe each.

Usage: python benchmarks/choose_encoders.py DATA [--jobs N]

It wants a GPU. The trained encoders stay in the cache, where `tonegraph train` finds the chosen ones.
"""

import argparse
import sys
import time
import zlib
from pathlib import Path

import numpy as np
import torch
from msgspec.structs import replace
from reporting import header, row

from tonegraph.core.acoustics import AcousticStream
from tonegraph.models.encoder.inputs import overlapped
from tonegraph.stream.pipeline.segmentation import find_speech
from tonegraph.stream.replay.parallel import run_each
from tonegraph.train.data.corpus import read_corpus
from tonegraph.train.fit.precision import training_device
from tonegraph.train.recipe import Run
from tonegraph.train.shipped.corpora import ACTED, LABELS, allowed_clips, load_conditions, load_recordings
from tonegraph.train.shipped.distil_encoder import encoder_inputs, pooled
from tonegraph.train.shipped.encoders import (
    DEFAULT,
    FAST,
    EncoderSettings,
    FastSettings,
    from_graph,
    trained_encoders,
)

FOUR = ["angry", "happy", "neutral", "sad"]
COLUMNS = ("CREMA-D", "AESDD", "EmoTale", "EmoTale, less the usual voice", "Recall at 3% alarms on CORAA")


def run_mels(job):
    """The mel of each run of speech in some recordings, with its recording's index."""
    recordings, conditions = job
    found = []
    for index, speaker, samples in recordings:
        if conditions:
            samples = conditions.apply(samples, np.random.default_rng(zlib.crc32(speaker.encode())))
        for run in find_speech(samples):
            found.append(
                (index, overlapped(AcousticStream().push(run.hops, run.piece.lead).mel).astype(np.float16))
            )
    return found


class Probe:
    """Discriminants on an encoder's summaries: fitted on training actors, scored on validation ones."""

    def __init__(self, recordings, conditions, run):
        self.device = training_device(run.device)
        items = [(index, r.speaker, r.samples) for index, r in enumerate(recordings)]
        parts = [items[first : first + 300] for first in range(0, len(items), 300)]
        jobs = [(part, view) for view in (None, conditions) for part in parts]
        runs = [
            (job[1] is not None, *one) for job, found in run_each(run_mels, jobs, run.jobs) for one in found
        ]
        self.mels = [torch.from_numpy(mel).to(self.device) for *_, mel in runs]
        owners = [recordings[index] for _, index, _ in runs]
        self.table = {
            "degraded": np.array([degraded for degraded, *_ in runs]),
            "hops": np.array([len(mel) for mel in self.mels]),
            # EmoTale's speakers were recorded in two languages, each at a sitting of its own.
            "speaker": np.array([r.speaker + r.clip.path.name[:2] * (r.corpus == "emotale") for r in owners]),
            "corpus": np.array([r.corpus for r in owners]),
            "label": np.array([r.label or "" for r in owners]),
            "validation": np.array([r.validation for r in owners]),
        }

    @torch.no_grad()
    def summaries(self, encoder):
        rows = []
        for first in range(0, len(self.mels), 400):
            mels = self.mels[first : first + 400]
            lengths = [len(mel) for mel in mels]
            with torch.autocast("cuda", torch.bfloat16, self.device.type == "cuda"):
                moments = encoder(*encoder_inputs(encoder.shape, torch.cat(mels).float(), lengths))[0]
            rows.append(pooled(moments, lengths))
        rows = torch.cat(rows)
        return ((rows - rows.mean(0)) / rows.std(0)).cpu().numpy()

    def scores(self, rows):
        t = self.table
        label, long = t["label"], t["hops"] >= 4
        voices = np.unique(np.char.add(t["speaker"], t["degraded"].astype(str)), return_inverse=True)[1]
        calm = (label == "neutral") & long
        sums, counts = np.zeros((voices.max() + 1, rows.shape[1])), np.bincount(voices, calm)
        np.add.at(sums, voices[calm], rows[calm])
        # A calm clip is left out of its own reference.
        others = counts[voices] - calm
        relative = rows - (sums[voices] - rows * calm[:, None]) / np.maximum(others, 1)[:, None]
        # EmoTale is acted half as strongly as the training corpora. The speaker filter allows for it.
        relative[np.isin(t["corpus"], ("emotale", "talk"))] *= 2
        fitted = np.isin(t["corpus"], ACTED) & ~t["validation"] & long
        plain, against = (
            discriminant(x, label, fitted & ok) for x, ok in ((rows, True), (relative, others > 0))
        )
        part = {
            name: (t["corpus"] == name) & t["validation"] & ~t["degraded"] & long for name in set(t["corpus"])
        }
        coraa = part["talk"] & calm & (others > 0)
        odds = against - against[:, LABELS.index("neutral"), None]
        recalls = [
            np.mean(odds[part["emotale"] & (label == name), k] > np.quantile(odds[coraa, k], 0.97))
            for k, name in enumerate(LABELS)
            if name in FOUR and name != "neutral"
        ]
        return [
            uar(plain, label, part["crema-d"], LABELS),
            uar(plain, label, part["aesdd"], [name for name in LABELS if name != "neutral"]),
            uar(plain, label, part["emotale"], FOUR),
            uar(against, label, part["emotale"], FOUR),
            100 * float(np.mean(recalls)),
        ]


def discriminant(rows, labels, fitted):
    groups = [rows[fitted & (labels == name)] for name in LABELS]
    means, residuals = np.array([g.mean(0) for g in groups]), np.concatenate([g - g.mean(0) for g in groups])
    weights = np.linalg.solve(residuals.T @ residuals / len(residuals) + np.eye(rows.shape[1]), means.T)
    return rows @ weights - (means.T * weights).sum(0) / 2


def uar(scores, labels, chosen, names):
    verdicts = np.array(names)[scores[:, [LABELS.index(name) for name in names]].argmax(1)]
    return 100 * float(np.mean([np.mean(verdicts[chosen & (labels == name)] == name) for name in names]))


def compare(students, teacher, recordings, conditions, probe, run):
    """The graph of the student with the best mean score."""
    paths = trained_encoders(students, teacher, recordings, conditions, run)
    graphs, means = [path.read_bytes() for path in paths], []
    header("Layers", "Label weight", "Learning rate", *COLUMNS, "Mean")
    for (shape, settings), graph in zip(students, graphs, strict=True):
        rows = probe.summaries(from_graph(shape, graph).to(probe.device))
        scores = probe.scores(rows)
        means.append(float(np.mean(scores)))
        row(shape.layers, str(settings.label_weight), str(settings.learning_rate), *scores, means[-1])
    best = int(np.nanargmax(means))
    run.note(f"The best is {paths[best]}")
    return graphs[best]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--jobs", type=int, default=8)
    options, start = parser.parse_args(), time.monotonic()
    run = Run(
        jobs=options.jobs,
        note=lambda text: print(f"{time.monotonic() - start:.0f} s: {text}", file=sys.stderr),
    )
    unseen = [
        (corpus, clip, True)
        for corpus in ("emotale", "talk", "aesdd")
        for clip in read_corpus(options.data / corpus)
        if clip.split == "validation" or corpus == "aesdd"
    ]
    recordings, conditions = (
        load_recordings(allowed_clips(options.data) + unseen, run),
        load_conditions(options.data),
    )
    run.note(f"Read {len(recordings)} recordings")
    probe = Probe(recordings, conditions, run)
    run.note(f"Found {len(probe.mels)} runs of speech")
    shared, usual = (recordings, conditions, probe, run), EncoderSettings()
    weights = ((0.08, 1e-4), (0.4, 1e-4), (1.5, 1.5e-4))
    students = [
        (DEFAULT, replace(usual, label_weight=weight, learning_rate=rate)) for weight, rate in weights
    ]
    teacher = compare(students, None, *shared)
    small = FastSettings()
    compare([(FAST, small), (replace(FAST, layers=2, taps=2), small)], teacher, *shared)


if __name__ == "__main__":
    main()
