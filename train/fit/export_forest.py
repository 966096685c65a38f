"""A fitted scikit-learn forest as the plain arrays that `models.forest.Forest` runs."""

from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.errors import TonegraphError
from ...models.forest import LAYOUT

MAX_FEATURES = 1 << 16


def forest_arrays(forest: Any) -> dict[str, Array]:
    """The arrays of a random or extra-trees classifier: 14 bytes a split, and each distinct leaf once."""
    if forest.n_features_in_ > MAX_FEATURES:
        raise TonegraphError(
            f"a forest takes at most {MAX_FEATURES:,} features, not {forest.n_features_in_:,}"
        )
    trees = [estimator.tree_ for estimator in forest.estimators_]
    firsts = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    is_split = np.concatenate([tree.children_left >= 0 for tree in trees])
    children = np.concatenate(
        [
            np.column_stack([t.children_left, t.children_right]) + first
            for t, first in zip(trees, firsts, strict=True)
        ]
    )
    votes = np.concatenate([tree.value[:, 0] for tree in trees])[~is_split]
    votes = (votes / votes.sum(axis=1, keepdims=True)).astype(np.float32)
    leaves, leaf_rows = np.unique(votes, axis=0, return_inverse=True)
    numbers = np.cumsum(is_split) - 1
    numbers[~is_split] = -1 - leaf_rows.ravel()
    arrays = {
        "roots": numbers[firsts],
        "children": numbers[children[is_split]],
        "features": np.concatenate([tree.feature for tree in trees])[is_split],
        "thresholds": _rounded_down(np.concatenate([tree.threshold for tree in trees])[is_split]),
        "leaves": leaves,
        "n_features": np.array([forest.n_features_in_]),
    }
    return {name: array.astype(LAYOUT[name][0]) for name, array in arrays.items()}


def _rounded_down(thresholds: Array) -> Array:
    """Features are float32, so the largest float32 not above a threshold splits them exactly as it does."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
