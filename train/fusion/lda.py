"""The linear path: discriminants that ignore the ways in which speakers differ."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from ...core.arrays import Array


class Effects(NamedTuple):
    """Summaries, explained as their label's mean plus their voice's offset plus a residual.

    A voice without rows has an offset of zero.
    """

    label_means: Array
    offsets: Array
    residuals: Array


def separate(summaries: Array, design: Array, voices: Array, central: Array) -> Effects:
    """Labels are compared within voices, so a corpus that lacks some labels is not mistaken for the others.

    `design` is each row's share of each label. The `central` rows' offsets average to zero.
    """
    by_voice = sparse.csr_array((np.ones(len(voices), np.float32), (voices, np.arange(len(voices)))))
    by_voice = sparse.diags_array(1 / np.maximum(by_voice.sum(1), 1)) @ by_voice
    # A trace of each voice's mean is kept, which decides where no voice has two labels.
    contrasts = design - 0.98 * (by_voice @ design)[voices]
    means = np.linalg.lstsq(contrasts.T @ design, contrasts.T @ summaries, rcond=None)[0]
    means += (summaries[central] - design[central] @ means).mean(0)
    unexplained = summaries - design @ means
    offsets = by_voice @ unexplained
    return Effects(means, offsets, unexplained - offsets[voices])


def discriminant(effects: Effects, columns: Array, offset_weight: float, ridge: float) -> tuple[Array, Array]:
    """Weights (all columns, labels) and biases. Offsets count as `offset_weight` times their variance."""
    parts = ((effects.residuals, 1.0), (effects.offsets, offset_weight))
    noise = np.concatenate([rows[:, columns] * np.float32((w / len(rows)) ** 0.5) for rows, w in parts])
    means = effects.label_means[:, columns]
    middle = means.mean(0)
    means = (means - middle).T
    if len(noise) < len(columns):
        # Woodbury's identity: with few clips, the system among them is the smaller one.
        solved = (means - noise.T @ _solve(noise @ noise.T, ridge, noise @ means)) / ridge
    else:
        solved = _solve(noise.T @ noise, ridge, means)
    weights = np.zeros_like(effects.label_means.T)
    weights[columns] = solved
    return weights, -middle @ solved - (means * solved).sum(0) / 2


def regression(summaries: Array, ratings: Array, ridge: float) -> tuple[Array, Array]:
    """Weights and biases, by ridge regression."""
    mean, middle = summaries.mean(0), ratings.mean(0)
    centred = (summaries - mean).astype(float)
    weights = _solve(centred.T @ centred / len(centred), ridge, centred.T @ (ratings - middle) / len(centred))
    return weights, middle - mean @ weights


def _solve(gram: Array, ridge: float, right: Array) -> Array:
    gram[np.diag_indices(len(gram))] += ridge
    return linalg.cho_solve(linalg.cho_factor(gram, check_finite=False), right)
