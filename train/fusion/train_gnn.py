"""Training the fusion GNN on whole utterances and on their beginnings, which is what updates see."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ...core.arrays import Array
from ...models.fusion.gnn import EmotionNetwork
from ...models.fusion.inputs import CONDITIONS
from ...models.interface import concluding_hops
from ..fit.loop import train_epochs
from ..fit.losses import ccc_loss
from ..recipe import Run
from .dataset import FusionDataset

_BATCH = 48
_LEARNING_RATE = 3e-3
_INPUT_NOISE = 0.5
_VERTEX_DROPOUT = 0.12
_VOICE_SWAPS = 0.6
_SMOOTHING = 0.05
_STEP_WEIGHTS = torch.tensor([0.55, 0.3, 0.15])


def train_network(
    network: EmotionNetwork, practice: FusionDataset, weights: Array, offsets: Array, epochs: int, run: Run
) -> None:
    """`offsets` are how voices differ: a stranger may be given another's, which must change nothing.

    Every emotion is then heard in every corpus's voices, and a kind of recording cannot stand for a label.
    """
    lessons = practice.lessons
    shares, possible, dimensions = (
        torch.from_numpy(np.stack([getattr(lesson, name) for lesson in lessons]))
        for name in ("shares", "possible", "dimensions")
    )
    uniform = possible / possible.sum(1, keepdim=True).clamp(min=1)
    shares = shares + _SMOOTHING * (uniform * shares.sum(1, keepdim=True) - shares)
    parameters = [value for name, value in network.named_parameters() if not name.startswith("direct")]
    optimiser = torch.optim.AdamW(parameters, weight_decay=0.1, fused=True)

    def losses(epoch: int, random: np.random.Generator) -> Iterator[Tensor]:
        # Similar lengths share a batch, so that little of it is padding.
        order = np.argsort(practice.hops * random.uniform(0.75, 1.25, len(lessons)))
        batches = np.array_split(order, max(round(len(order) / _BATCH), 1))
        for step, number in enumerate(random.permutation(len(batches))):
            progress, batch = (epoch + (step + 1) / len(batches)) / epochs, batches[number]
            optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(progress / 0.05, 1.02 - progress)
            moves = offsets[random.integers(len(offsets), size=len(batch))] - offsets[practice.voices[batch]]
            moves *= random.random((len(batch), 1)) < _VOICE_SWAPS
            rows = _disturbed(_padded(practice, batch, random), network, moves)
            fractions = random.uniform((1, 0.5, 0), (1, 1, 0.5), (len(batch), 3))
            steps = np.minimum(fractions * practice.hops[batch, None], practice.hops[batch, None] - 1)
            vertices = network.remember(rows)[0][np.arange(len(batch))[:, None], steps.astype(np.int64)]
            scores, rated = (x.unflatten(0, (-1, 3)) for x in network.decide(vertices.flatten(0, 1)))
            logs = scores.masked_fill(~possible[batch, None], -1e4).log_softmax(-1)
            errors = -(shares[batch, None] * logs).sum(-1) @ _STEP_WEIGHTS
            loss = (errors * torch.from_numpy(weights[batch])).mean()
            if network.targets:
                loss = loss + ccc_loss(rated[:, :2].flatten(0, 1), dimensions[batch].repeat_interleave(2, 0))
            yield loss

    train_epochs(network, optimiser, epochs, losses, run)


@torch.no_grad()
def network_scores(network: EmotionNetwork, practice: FusionDataset) -> Array:
    """(2, lessons, labels): what the graph path and the direct path conclude from each stranger."""
    scores = np.zeros((2, len(practice.lessons), network.labels), np.float32)
    for batch in np.array_split(np.argsort(practice.hops), len(practice.hops) // 64 + 1):
        rows = _padded(practice, batch, None)
        shares = torch.zeros(rows.shape[:2])
        for row, hops in zip(shares, practice.hops[batch].tolist(), strict=True):
            row[concluding_hops(hops)] = 1
        used = shares > 0
        paths = network.decide(network.remember(rows)[0][used])[0], network.discriminate(rows[used])
        owners = torch.eye(len(batch))[used.nonzero()[:, 0]].T / shares.sum(1, keepdim=True)
        scores[:, batch] = (owners @ torch.stack(paths)).numpy()
    return scores


def _padded(practice: FusionDataset, batch: Array, random: np.random.Generator | None) -> Tensor:
    return pad_sequence([torch.from_numpy(practice.rows(i, random)) for i in batch], batch_first=True)


def _disturbed(rows: Tensor, network: EmotionNetwork, moves: Array) -> Tensor:
    count, width = moves.shape
    strangeness = 1 - rows[:, 0, -2:-1]
    noise = torch.randn(count, rows.shape[2] - CONDITIONS) * _INPUT_NOISE
    noise[:, :width] += torch.from_numpy(moves).float() * strangeness
    rows[..., :-CONDITIONS] += noise[:, None]
    for span in network.spans if len(network.spans) > 1 else ():
        rows[torch.rand(count) < _VERTEX_DROPOUT, :, span] = 0
    return rows
