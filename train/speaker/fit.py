"""Fitting the speaker network: to tell identities apart, and to agree with its teacher on clean speech."""

import copy
import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from ..fit.precision import fast_precision
from .batches import Batches

_BATCH = 64
# Voices with a random pitch and speed, which have no identity and teach only agreement.
_INVENTED = _BATCH // 4
_HEAD_RATE, _LSTM_RATE = 1e-3, 6e-4
_SCALE, _MARGIN = 30.0, 0.2
# Our voices are too few to learn from alone: without its teacher, the network forgets read speech.
_AGREEMENT_WEIGHT = 600.0
_CHECKS = 4


def fit(
    network: nn.Module,
    teacher: nn.Module,
    batches: Batches,
    centres: Tensor,
    steps: int,
    validate: Callable[[str], float],
) -> None:
    """Train in place, and end with the weights that `validate` gave the lowest error."""
    centres = nn.Parameter(centres.clone())
    lstm = [p for name, p in network.named_parameters() if "lstm." in name]
    head = [p for name, p in network.named_parameters() if "lstm." not in name]
    optimiser = torch.optim.Adam([{"params": [*head, centres]}, {"params": lstm}], betas=(0.9, 0.98))
    best, lowest = copy.deepcopy(network.state_dict()), validate("Before")
    for step in range(1, steps + 1):
        progress = step / steps
        factor = min(progress / 0.08, 1) * (1 + math.cos(math.pi * progress)) / 2
        for group, rate in zip(optimiser.param_groups, (_HEAD_RATE, _LSTM_RATE), strict=True):
            group["lr"] = rate * factor
        with torch.no_grad():
            mel, clean, identities = batches.draw(_BATCH, _INVENTED)
        with fast_precision(mel.device):
            embeddings = normalize(network.train()(mel).float())
            with torch.no_grad():
                taught = normalize(teacher.eval()(clean).float())
        margin = _MARGIN * min(3 * progress, 1)
        loss = _margin_loss(embeddings[_INVENTED:], centres, identities[_INVENTED:], margin)
        disagreement = (embeddings @ embeddings.T - taught @ taught.T).square().mean()
        optimiser.zero_grad()
        torch.autograd.backward(loss + _AGREEMENT_WEIGHT * disagreement)
        nn.utils.clip_grad_norm_(network.parameters(), 3.0)
        optimiser.step()
        if step * _CHECKS % steps < _CHECKS and (error := validate(f"Step {step}")) < lowest:
            best, lowest = copy.deepcopy(network.state_dict()), error
    network.load_state_dict(best)


def _margin_loss(embeddings: Tensor, centres: Tensor, identities: Tensor, margin: float) -> Tensor:
    """Additive-margin softmax (Wang et al. 2018)."""
    cosines = embeddings @ normalize(centres).T
    margins = torch.zeros_like(cosines).scatter_(1, identities[:, None], margin)
    return cross_entropy(_SCALE * (cosines - margins), identities)
