"""Average-linkage clustering of weighted items."""

import numpy as np

from .arrays import Array
from .kernels import kernel


@kernel(error_model="numpy")
def group(similarities: Array, weights: Array, threshold: float, leniency: float, most: int) -> Array:
    """Each item's group, named by its first member. `similarities` (items, items) is overwritten.

    The two groups that are most alike on average are joined while they reach `threshold`, or there are more
    than `most`. A light group is weak evidence of being apart: it gains `leniency` / 2 / its weight.
    """
    count = len(weights)
    groups, weights = np.arange(count), weights.copy()
    for remaining in range(count, 1, -1):
        best, kept, joined = -np.inf, 0, 0
        for a in range(count):
            for b in range(a + 1, count if groups[a] == a else 0):
                if groups[b] == b:
                    alike = similarities[a, b] + leniency / 2 * (1 / weights[a] + 1 / weights[b])
                    if alike > best:
                        best, kept, joined = alike, a, b
        if best < threshold and remaining <= most:
            break
        share = weights[joined] / (weights[kept] + weights[joined])
        weights[kept] += weights[joined]
        for other in range(count):
            similarities[kept, other] += share * (similarities[joined, other] - similarities[kept, other])
            similarities[other, kept] = similarities[kept, other]
            if groups[other] == joined:
                groups[other] = kept
    return groups
