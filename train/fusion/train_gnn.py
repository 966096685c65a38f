"""Training the fusion GNN on whole utterances and on their beginnings, which is what updates see."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from ...core.arrays import Array
from ...models.fusion.gnn import EmotionNetwork
from ...models.fusion.inputs import CONDITIONS
from ..fit.loop import shuffled_batches, train_epochs
from ..fit.losses import ccc_loss
from ..fit.precision import training_device
from ..recipe import Run
from .dataset import FusionDataset

_BATCH = 48
_LEARNING_RATE = 3e-3
_INPUT_NOISE = 0.5
_VERTEX_DROPOUT = 0.12
_VOICE_SWAPS = 0.5
_SMOOTHING = 0.05
# Of the whole utterance, over half of it, and less.
_STAGE_WEIGHTS = (0.55, 0.3, 0.15)


def train_network(
    network: EmotionNetwork, dataset: FusionDataset, weights: Array, offsets: Array, epochs: int, run: Run
) -> None:
    """`offsets` are how voices differ: an example may be given another's, which must change nothing.

    Every emotion is then heard in every corpus's voices, and a kind of recording cannot stand for a label.
    """
    device, examples = training_device(run.device), dataset.examples
    columns = (
        np.stack([getattr(one, name) for one in examples]) for name in ("shares", "possible", "dimensions")
    )
    rows, counts, moves, shares, possible, dimensions = (
        torch.from_numpy(array).to(device)
        for array in (dataset.rows(), weights, offsets.astype(np.float32), *columns)
    )
    uniform = possible / possible.sum(1, keepdim=True).clamp(min=1)
    shares = shares + _SMOOTHING * (uniform * shares.sum(1, keepdim=True) - shares)
    stages = torch.tensor(_STAGE_WEIGHTS, device=device)
    optimiser = torch.optim.AdamW(network.to(device).parameters(), weight_decay=0.1, fused=True)

    def losses(epoch: int, random: np.random.Generator) -> Iterator[Tensor]:
        batches = shuffled_batches(len(examples), _BATCH, random)
        for step, batch in enumerate(batches):
            progress = (epoch + (step + 1) / len(batches)) / epochs
            optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(progress / 0.05, 1.02 - progress)
            own = dataset.voices[batch]
            swapped = (random.random(len(batch)) < _VOICE_SWAPS) & (dataset.kinds[batch] != "burst")
            other = np.where(
                swapped, random.choice(dataset.voices[dataset.kinds != "burst"], len(batch)), own
            )
            outputs = network(_disturbed(rows[batch], network, moves[other] - moves[own]).flatten(0, 1))
            outputs = outputs.unflatten(0, (-1, len(stages)))
            logs = outputs[..., : network.labels].masked_fill(~possible[batch, None], -1e4).log_softmax(-1)
            loss = (-(shares[batch, None] * logs).sum(-1) @ stages * counts[batch]).mean()
            if dimensions.shape[1]:
                rated = outputs[:, :2, network.labels :].flatten(0, 1)
                loss = loss + ccc_loss(rated, dimensions[batch].repeat_interleave(2, 0))
            yield loss

    train_epochs(network, optimiser, epochs, losses, run)


def _disturbed(rows: Tensor, network: EmotionNetwork, moves: Tensor) -> Tensor:
    noise = torch.randn_like(rows[:, 0, :-CONDITIONS]) * _INPUT_NOISE
    noise[:, : moves.shape[1]] += moves
    rows[..., :-CONDITIONS] += noise[:, None]
    for span, *_ in network.spans if len(network.spans) > 1 else ():
        rows[..., span] *= torch.rand_like(rows[:, :1, :1]) > _VERTEX_DROPOUT
    return rows
