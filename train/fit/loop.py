"""The training loop of the papers' networks: seeded, and resumable after any epoch."""

from collections.abc import Callable, Iterator

import numpy as np
import torch

from ...core.arrays import Array
from ..recipe import Run
from .checkpoint import Checkpoint

Losses = Callable[[int, np.random.Generator], Iterator[torch.Tensor]]


def train_epochs(
    network: torch.nn.Module, optimiser: torch.optim.Optimizer, epochs: int, losses: Losses, run: Run
) -> None:
    """Take a step for each loss that `losses(epoch, random)` yields."""
    checkpoint = Checkpoint(run.checkpoints and run.checkpoints / "network.safetensors", network, optimiser)
    first = checkpoint.restore()
    network.train()
    for epoch in run.track(range(first, epochs), "Training", epochs - first):
        # Seeded by epoch, so that a resumed run equals an unbroken one.
        random = np.random.default_rng([run.seed, epoch])
        torch.manual_seed(int(random.integers(1 << 32)))
        for loss in losses(epoch, random):
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        checkpoint.save(epoch + 1)
    network.eval()


def shuffled_batches(count: int, size: int, random: np.random.Generator) -> list[Array]:
    """The indices below `count` in batches of about `size`, without a small last one."""
    return np.array_split(random.permutation(count), max(1, round(count / size)))
