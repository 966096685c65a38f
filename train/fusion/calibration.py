"""How much each model counts in the verdict, fitted on speakers that none of them has heard."""

import numpy as np
from scipy import optimize, special

from ...core.arrays import Array

# With little validation speech, the weights stay near their usual values: this many utterances' worth.
_PRIOR_UTTERANCES = 20
_MAX_UNCERTAIN = 0.18


def fit_blend(
    scores: Array, labels: Array, possible: Array, weights: Array, usual: Array, least: Array
) -> tuple[Array, Array]:
    """The likeliest weights for `scores` (models, utterances, labels), and a bias for each label."""
    models, truth = len(scores), np.eye(scores.shape[2])[labels]
    prior = np.r_[usual, np.zeros(scores.shape[2])]
    stiffness = _PRIOR_UTTERANCES / np.r_[usual**2 * 4, np.full(scores.shape[2], 0.1)]

    def loss(values: Array) -> tuple[float, Array]:
        blended = np.where(possible, np.tensordot(values[:models], scores, 1) + values[models:], -1e4)
        logs = special.log_softmax(blended, 1)
        errors = (np.exp(logs) - truth) * weights[:, None]
        gradient = np.r_[np.tensordot(scores, errors, 2), errors.sum(0)] + stiffness * (values - prior)
        return -(logs * truth).sum(1) @ weights + stiffness @ (values - prior) ** 2 / 2, gradient

    bounds = [(value, None) for value in least] + [(None, None)] * scores.shape[2]
    values = optimize.minimize(loss, prior, jac=True, bounds=bounds).x.astype(np.float32)
    return values[:models], values[models:]


def uncertain_below(probabilities: Array) -> float:
    """A verdict needs an even chance of being right, unless that would withhold too many."""
    return round(min(0.5, float(np.quantile(probabilities.max(1), _MAX_UNCERTAIN))), 3)
