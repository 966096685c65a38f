"""Scores to probabilities."""

import numpy as np

from .arrays import Array


def softmax(scores: Array) -> Array:
    """Probabilities along the last axis, in double precision."""
    powers = np.exp(scores - scores.max(-1, keepdims=True), dtype=np.float64)
    return powers / powers.sum(-1, keepdims=True)
