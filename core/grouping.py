"""Agglomerative clustering of voiceprints."""

import numpy as np

from .arrays import Array
from .kernels import kernel, zeros
from .voiceprint import HOPS, same_voice

# Speech on another channel is another person's, unless the voices match beyond doubt. In nats.
OTHER_CHANNEL = 12.0
# Two voices that were each heard for this long are not joined just to make the count.
_ESTABLISHED_HOPS = 100


@kernel()
def group(voiceprints: Array, channels: Array, coefficients: Array, threshold: float, most: int) -> Array:
    """Each row's group, named by its first member, whose rows become the group's sum and latest channels.

    The two groups that are most likely one person are joined while their log-likelihood ratio reaches
    `threshold`, or while there are more than `most`. `channels` are bit masks; rows are in order of time.
    """
    count = len(voiceprints)
    groups, latest, scores = zeros(count, np.int64), zeros(count, np.int64), zeros((count, count), np.float64)
    for a in range(count):
        groups[a] = latest[a] = a
        for b in range(a + 1, count):
            scores[a, b] = _score(voiceprints[a], voiceprints[b], channels[a] & channels[b], coefficients)
    for remaining in range(count, 1, -1):
        best, kept, joined = -np.inf, 0, 0
        for a in range(count):
            for b in range(a + 1, count if groups[a] == a else 0):
                if scores[a, b] > best and groups[b] == b:
                    young = min(voiceprints[a, HOPS], voiceprints[b, HOPS]) < _ESTABLISHED_HOPS
                    if scores[a, b] >= threshold or (remaining > most and young):
                        best, kept, joined = scores[a, b], a, b
        if kept == joined:
            break
        for k in range(voiceprints.shape[1]):
            voiceprints[kept, k] += voiceprints[joined, k]
        if latest[joined] > latest[kept]:
            latest[kept], channels[kept] = latest[joined], channels[joined]
        for other in range(count):
            if groups[other] == joined:
                groups[other] = kept
            elif groups[other] == other and other != kept:
                shared = channels[kept] & channels[other]
                score = _score(voiceprints[kept], voiceprints[other], shared, coefficients)
                scores[min(kept, other), max(kept, other)] = score
    return groups


@kernel()
def match(voiceprints: Array, channels: Array, other: Array, its_channels: int, coefficients: Array) -> Array:
    """The log-likelihood ratio that each row is the voice in `other`."""
    scores = zeros(len(voiceprints), np.float64)
    for row in range(len(scores)):
        scores[row] = _score(voiceprints[row], other, channels[row] & its_channels, coefficients)
    return scores


@kernel(inline="always")
def _score(a: Array, b: Array, shared_channels: int, coefficients: Array) -> float:
    score: float = same_voice(a, b, coefficients)
    return score if shared_channels else score - OTHER_CHANNEL
