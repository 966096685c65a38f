"""The speaker filter's geometry, measured on speakers that no model has heard."""

import numpy as np
from scipy import linalg

from ...core.arrays import Array
from .dataset import FusionDataset
from .lda import separate

# Axes along which the scores hardly vary would only add rounding noise.
_RIDGE = 0.02


def fit_filter(
    scores: Array, dataset: FusionDataset, views: Array, targets: int, calm: int
) -> tuple[Array, Array, dict[str, Array]]:
    """The map and the bias that take scores to the filter's points, and the arrays of its prior.

    `views` maps scores to what the filter looks at, whose last `targets` columns are the dimensions.
    """
    used = (dataset.kinds != "burst") & (dataset.hops >= np.quantile(dataset.hops, 0.15))
    values, labelled = scores[used] @ views, dataset.kinds[used] == "labelled"
    design = np.eye(dataset.labels.max() + 1)[dataset.labels[used]]
    voices = np.unique(dataset.voices[used], return_inverse=True)[1]
    effects, counts = separate(values, design, voices, labelled), np.bincount(voices)
    noise = effects.residuals.T @ effects.residuals / max(len(values) - len(counts), 1)
    noise += _RIDGE * np.diag(noise.diagonal()) + 1e-9 * np.eye(len(noise))
    # Actors and other voices count alike, however many there are of each.
    acting = np.bincount(voices, labelled) > 0
    shares = np.where(acting, 1 / max(int(acting.sum()), 1), 1 / max(int((~acting).sum()), 1))
    centre = np.average(effects.offsets, 0, shares)
    spread = np.cov(effects.offsets.T, aweights=shares, ddof=0) - noise * np.average(
        1 / counts, weights=shares
    )
    variances, axes = linalg.eigh(spread, noise)
    arrays = {
        "label_means": (effects.label_means - effects.label_means[calm]) @ axes,
        "offset_spread": np.maximum(variances, 0.05),
        "offset_dimensions": np.linalg.inv(axes)[:, len(axes) - targets :],
    }
    return views @ axes, -(effects.label_means[calm] + centre) @ axes, arrays
