"""Train the speaker network: `python -m tonegraph.train.speaker.train DATA RESEMBLYZER_WEIGHTS OUT`."""

import argparse
import copy
import json
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from ...models.speaker.network import ClipEmbedder
from ..shipped.corpora import load_conditions
from .batches import Batches
from .corpora import CORPUS_SHARES, VALIDATION_CORPORA, load_speech
from .fit import Stage, fit
from .teachers import resemblyzer
from .validation import Validation

STAGES = (
    Stage("stride1", 0.27, 1e-3, 0.0, ("original",), pretrained_rate=4e-4, margin_weight=1.0),
    Stage("stride2", 0.17, 1e-3, 0.0, ("stride1",), pretrained_rate=1e-3),
    Stage("stride4", 0.24, 1e-3, 0.0, ("stride1",), pretrained_rate=2e-3, margin_weight=0.15),
    Stage("speaker", 0.32, 4e-3, 0.05, ("stride1",), margin_weight=0.1),
)
QUICK = (Stage("stride2", 1, 1e-3, 0.0, ("original",), pretrained_rate=6e-4, margin_weight=1.0, checks=4),)


def train(arguments: argparse.Namespace) -> None:
    """Fit each stage, and write its weights and the record of the run as soon as it ends."""
    deadline = time.monotonic() + arguments.seconds
    device = "cuda" if torch.cuda.is_available() else "cpu"
    training, held_out = (
        load_speech(arguments.data, list(corpora), split, arguments.workers, arguments.every)
        for corpora, split in ((CORPUS_SHARES, "train"), (VALIDATION_CORPORA, "validation"))
    )
    conditions = load_conditions(arguments.data)
    torch.manual_seed(arguments.seed)
    torch.set_float32_matmul_precision("high")
    batches = Batches(training, conditions, device, arguments.seed)
    validation = Validation(held_out, conditions, device)
    original, centres = resemblyzer(arguments.resemblyzer, batches, device)
    networks: dict[str, nn.Module] = {"original": original}
    stages, latest = (QUICK if arguments.quick else STAGES), original
    record: dict[str, Any] = {
        name: getattr(arguments, name) for name in ("commit", "seed", "batch", "seconds")
    }
    record |= {"clips": len(training), "identities": batches.identity_count, "stages": []}
    print(record, f"{deadline - time.monotonic():.0f} s left on {device}", flush=True)
    arguments.out.mkdir(parents=True, exist_ok=True)
    checks: list[dict[str, float]] = []

    def validate(network: nn.Module, step: int) -> float:
        rates = validation.error_rates(network)
        checks.append({"step": step, **rates})
        print(checks[-1], flush=True)
        return float(np.mean(list(rates.values())))

    for index, stage in enumerate(stages):
        network: nn.Module = ClipEmbedder().to(device)
        if stage.name.startswith("stride"):
            network = latest = copy.deepcopy(latest)
            latest.network.stride = int(stage.name[-1])
            latest.network.lstm.flatten_parameters()
        networks[stage.name], teachers = network, [networks[name] for name in stage.teachers]
        seconds = (deadline - time.monotonic()) * stage.share / sum(each.share for each in stages[index:])
        fit(network, stage, teachers, batches, centres, arguments.batch, max(seconds, 1), validate)
        weights = {name: value.cpu().contiguous() for name, value in network.state_dict().items()}
        halved = {name: value.half() if value.ndim > 1 else value for name, value in weights.items()}
        torch.save(halved, arguments.out / f"{stage.name}.pt")
        record["stages"].append(asdict(stage) | {"validation": checks[-stage.checks :]})
        (arguments.out / "training.json").write_text(json.dumps(record, indent=1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "resemblyzer", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--commit", required=True, help="the commit that this code is from, for the record")
    parser.add_argument("--seconds", type=float, default=345, help="for the whole run")
    parser.add_argument("--quick", action="store_true", help="one stage, for a CPU")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--batch", type=int, default=256)
    parser.add_argument("--workers", type=int, default=6)
    parser.add_argument("--every", type=int, default=1, help="use only every Nth clip, to try the command")
    train(parser.parse_args())
