"""A random forest stored as plain arrays, and the kernel that walks it."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Array
from ..core.errors import TonegraphError
from ..core.kernels import kernel, zeros
from .bundle.format import damaged

# Each array's type and number of dimensions. Splits are numbered so that children follow their parent; a
# negative root or child -1 - k stands for row k of `leaves`, which holds class probabilities.
LAYOUT = {
    "roots": (np.int32, 1),
    "children": (np.int32, 2),
    "features": (np.uint16, 1),
    "thresholds": (np.float32, 1),
    "leaves": (np.float32, 2),
    "n_features": (np.int32, 1),
}
_SPLIT = np.dtype(
    [("threshold", np.float32), ("feature", np.uint32), ("left", np.int32), ("right", np.int32)]
)


class Forest:
    """Gives the probabilities of the scikit-learn forest that `train.trees.forest_arrays` was given."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        if fault := _fault(arrays):
            raise damaged("forest", fault)
        self.n_features = int(arrays["n_features"][0])
        self.n_classes = int(arrays["leaves"].shape[1])
        self._roots, self._leaves = arrays["roots"].copy(), arrays["leaves"].copy()
        # One record for each split, so that a step down a tree reads one cache line.
        self._splits = np.empty(len(arrays["features"]), _SPLIT)
        self._splits["threshold"], self._splits["feature"] = arrays["thresholds"], arrays["features"]
        self._splits["left"], self._splits["right"] = arrays["children"].T

    def predict(self, rows: ArrayLike) -> Array:
        """(rows, classes) probabilities for (rows, `n_features`) values, or (classes,) for one flat row."""
        table = np.asarray(rows, np.float32, order="C")
        if table.ndim not in (1, 2) or table.shape[-1] != self.n_features:
            raise TonegraphError(
                f"the forest takes {self.n_features} features, not shape {table.shape}: train the model again"
            )
        probabilities = _vote(table.reshape(-1, self.n_features), self._roots, self._splits, self._leaves)
        return probabilities if table.ndim == 2 else probabilities[0]


def _fault(arrays: Mapping[str, Array]) -> str | None:
    """Why walking these trees could read out of bounds, never end or give no probabilities."""
    for name, (dtype, dimensions) in LAYOUT.items():
        if name not in arrays or arrays[name].dtype != dtype or arrays[name].ndim != dimensions:
            return f"{name} is missing or has the wrong type"
    roots, children, features, thresholds, leaves, width = (arrays[name] for name in LAYOUT)
    splits = len(features)
    if children.shape != (splits, 2) or len(thresholds) != splits or len(width) != 1:
        return "its arrays differ in length"
    if not len(roots) or not leaves.size or width[0] < 1:
        return "it is empty"
    if (features >= width[0]).any():
        return "a split reads a feature that does not exist"
    links = np.concatenate([roots, children.ravel()])
    if links.min() < -len(leaves) or links.max() >= splits:
        return "a branch leads nowhere"
    backwards = (children >= 0) & (children <= np.arange(splits)[:, None])
    if backwards.any() or (np.bincount(links[links >= 0]) > 1).any():
        return "its branches do not form trees"
    if not ((leaves >= 0) & (leaves <= 1)).all() or (abs(leaves.sum(axis=1) - 1) > 1e-3).any():
        return "its leaves are not probabilities"
    return None


@kernel()
def _vote(rows: Array, roots: Array, splits: Array, leaves: Array) -> Array:
    probabilities = zeros((len(rows), leaves.shape[1]), np.float64)
    walking, reached = zeros(len(roots) + 1, np.int32), zeros(len(roots) + 1, np.int32)
    for r in range(len(rows)):
        active = finished = 0
        for root in roots:
            walking[active] = reached[finished] = root
            active, finished = active + (root >= 0), finished + (root < 0)
        # All trees descend a level together, without branching, so that their memory reads overlap.
        while active:
            count, active = active, 0
            for t in range(count):
                split = splits[np.uint32(walking[t])]
                goes_right = np.int32(rows[r, split.feature] > split.threshold)
                child = split.left + goes_right * (np.int64(split.right) - split.left)
                walking[np.uint64(active)] = reached[np.uint64(finished)] = child
                active, finished = active + (child >= 0), finished + (child < 0)
        for t in range(finished):
            leaf = np.uint32(-1 - reached[t])
            for c in range(leaves.shape[1]):
                probabilities[r, c] += leaves[leaf, c]
        for c in range(leaves.shape[1]):
            probabilities[r, c] /= len(roots)
    return probabilities
