"""Fitting one network for a set time: to tell identities apart, and to agree with its teachers."""

import copy
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from ..fit.precision import fast_precision
from .batches import Batches

_SCALE, _MARGIN = 30.0, 0.2
_AGREEMENT_WEIGHT = 600.0


@dataclass(frozen=True)
class Stage:
    """One network's training. `share` is its part of the run's time; `teachers` name earlier stages."""

    name: str
    share: float
    learning_rate: float
    weight_decay: float
    teachers: tuple[str, ...] = ()
    pretrained_rate: float = 0.0
    margin_weight: float = 0.3
    checks: int = 3


def fit(
    network: nn.Module,
    stage: Stage,
    teachers: Sequence[nn.Module],
    batches: Batches,
    centres: Tensor,
    batch_size: int,
    seconds: float,
    validate: Callable[[nn.Module, int], float],
) -> None:
    """Train in place, and end with the weights that `validate` gave the lowest error."""
    device = next(network.parameters()).device
    centres = nn.Parameter(centres.clone())
    pretrained = [p for name, p in network.named_parameters() if "lstm." in name]
    fresh = [p for name, p in network.named_parameters() if "lstm." not in name]
    groups = [{"params": [*fresh, centres], "weight_decay": stage.weight_decay}]
    groups += [{"params": pretrained, "weight_decay": 0.0}] if pretrained else []
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98))
    rates = stage.learning_rate, stage.pretrained_rate
    invented = batch_size // 4 if teachers else 0
    best, lowest, step, checks, started = network.state_dict(), math.inf, 0, 0, time.monotonic()
    lowest = validate(network.eval(), 0) if pretrained else lowest
    best = copy.deepcopy(best)
    while checks < stage.checks:
        progress = min((time.monotonic() - started) / seconds, 1)
        warmth = min(progress / 0.08, (step + 1) / 50, 1)
        factor = warmth * (1 + math.cos(math.pi * progress)) / 2
        for group, rate in zip(optimiser.param_groups, rates, strict=False):
            group["lr"] = rate * factor
        with torch.no_grad():
            mel, clean, identities = batches.draw(batch_size, invented)
        with fast_precision(device):
            embeddings = network.train()(mel)
            with torch.no_grad():
                taught = [teacher.eval()(clean) for teacher in teachers]
        embeddings = normalize(embeddings.float())
        margin = _MARGIN * min(3 * progress, 1)
        loss = _margin_loss(embeddings[invented:], centres, identities[invented:], margin)
        if taught:
            joined = normalize(torch.cat([normalize(each.float()) for each in taught], 1))
            disagreement = (embeddings @ embeddings.T - joined @ joined.T).square().mean()
            loss = stage.margin_weight * loss + _AGREEMENT_WEIGHT * disagreement
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(network.parameters(), 3.0)
        optimiser.step()
        step += 1
        if progress >= (checks + 1) / stage.checks:
            checks += 1
            print(f"{stage.name}: loss {loss.item():.2f}", end=", ")
            if (error := validate(network.eval(), step)) < lowest:
                best, lowest = copy.deepcopy(network.state_dict()), error
    network.load_state_dict(best)


def _margin_loss(embeddings: Tensor, centres: Tensor, identities: Tensor, margin: float) -> Tensor:
    """Additive-margin softmax (Wang et al. 2018)."""
    cosines = embeddings @ normalize(centres).T
    margins = torch.zeros_like(cosines).scatter_(1, identities[:, None], margin)
    return cross_entropy(_SCALE * (cosines - margins), identities)
