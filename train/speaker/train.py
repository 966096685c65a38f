"""Rebuild the shipped speaker network: `python -m tonegraph.train.speaker.train DATA RESEMBLYZER_WEIGHTS`."""

import argparse
import copy
import os
from pathlib import Path

import numpy as np
import torch

from ...core.mel import FRAMES_PER_HOP, MEL_BANDS
from ...models.speaker.model import WEIGHTS
from ...models.speaker.network import STRIDE, SpeakerNetwork
from ...models.speaker.shape import STATE_SIZE
from ..fit.export_graph import export_graph
from ..fit.precision import training_device
from ..shipped.corpora import load_conditions
from .batches import Batches
from .corpora import CORPUS_SHARES, VALIDATION_CORPORA, load_speech
from .fit import fit
from .resemblyzer import resemblyzer
from .validation import Validation
from .whitening import whiten


def train(data: Path, weights: Path, steps: int, seed: int) -> SpeakerNetwork:
    """Resemblyzer, fine-tuned at half its frame rate. It prints the validation speakers' error rates."""
    device, conditions = training_device("auto").type, load_conditions(data)
    training, held_out = (
        load_speech(data, list(corpora), split, os.cpu_count() or 1)
        for corpora, split in ((CORPUS_SHARES, "train"), (VALIDATION_CORPORA, "validation"))
    )
    torch.manual_seed(seed)
    batches = Batches(training, conditions, device, seed)
    validation = Validation(held_out, conditions, device)
    teacher, centres = resemblyzer(weights, batches, device)
    student = copy.deepcopy(teacher)
    student.network.stride = STRIDE
    student.network.lstm.flatten_parameters()

    def validate(stage: str) -> float:
        print(f"{stage}:", rates := validation.error_rates(student.eval()), flush=True)
        return float(np.mean(list(rates.values())))

    fit(student, teacher, batches, centres, steps, validate)
    whiten(student, training, validate)
    return student.network


def export_network(network: SpeakerNetwork) -> bytes:
    """As ONNX, with free numbers of streams and frames."""
    example = torch.zeros(2, 2 * FRAMES_PER_HOP, MEL_BANDS), torch.zeros(2, STATE_SIZE)
    return export_graph(network, example, [{0: "streams", 1: "frames"}, {0: "streams"}])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "weights"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--steps", type=int, default=2490)
    parser.add_argument("--seed", type=int, default=0)
    WEIGHTS.write_bytes(export_network(train(**vars(parser.parse_args()))))
