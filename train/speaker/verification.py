"""Equal-error rates between clips of 2.5 s, by cosine."""

from collections.abc import Sequence

import numpy as np

from ...core.arrays import Array

CLIP_S = 2.5


def equal_error_rate(embeddings: Array, speakers: Sequence[str], emotions: Sequence[str] = ()) -> float:
    """In percent, over every pair of clips; given `emotions`, over the pairs whose emotions differ."""
    unit = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
    pairs = np.triu(~_same(emotions) if len(emotions) else np.ones((len(unit), len(unit)), bool), 1)
    targets = _same(speakers)[pairs][np.argsort((unit @ unit.T)[pairs])]
    misses = np.cumsum(targets) / targets.sum()
    false_alarms = 1 - np.cumsum(~targets) / (~targets).sum()
    return float(100 * np.maximum(misses, false_alarms).min())


def _same(names: Sequence[str]) -> Array:
    return np.asarray(names)[:, None] == np.asarray(names)
