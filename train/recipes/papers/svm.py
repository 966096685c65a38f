"""A Gaussian SVM for each class against the rest, as plain arrays, with calibrated probabilities."""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax
from sklearn.svm import SVC

from ....core.arrays import Array
from ....core.errors import TonegraphError
from ....models.papers.comparisons.egemaps import gaussian_kernel
from ...evaluate.metrics import confusion_matrix, uar
from ...evaluate.protocols import INNER_FOLDS, speaker_groups

# The kernel matrix grows with the square of this.
MAX_ROWS = 15_000
_SHARPNESSES = np.geomspace(0.25, 16, 37)


def fit_svm(rows: Array, classes: Array, speakers: Array, penalties: Sequence[float]) -> dict[str, Array]:
    """The penalty and the softmax's sharpness are chosen on folds of these same speakers, and no others."""
    if len(rows) > MAX_ROWS:
        raise TonegraphError(f"the SVM takes up to {MAX_ROWS:,} clips: use --set classifier=forest")
    mean, deviation = rows.mean(0, np.float64), rows.std(0, np.float64)
    gain = 1 / np.where(deviation > 1e-9, deviation, np.inf)
    scaled = (rows - mean) * gain
    kernel, count = gaussian_kernel(scaled, scaled), int(classes.max()) + 1
    penalty, sharpness = penalties[0], 2.0
    if (known := len(set(speakers))) > 1:
        folds = [np.isin(speakers, list(g)) for g in speaker_groups(speakers, min(known, INNER_FOLDS))]
        margins = {c: _held_out_margins(kernel, classes, count, c, folds) for c in penalties}
        penalty = max(penalties, key=lambda c: uar(confusion_matrix(classes, margins[c].argmax(1), count)))
        truth = (np.arange(len(classes)), classes)
        sharpness = max(_SHARPNESSES, key=lambda s: log_softmax(s * margins[penalty], 1)[truth].sum())
    weights, bias = _one_against_rest(kernel, classes, count, penalty)
    used = weights.any(1)
    arrays = {"support": scaled[used], "weights": sharpness * weights[used], "bias": sharpness * bias}
    return {name: array.astype(np.float32) for name, array in (arrays | {"mean": mean, "gain": gain}).items()}


def _held_out_margins(kernel: Array, classes: Array, count: int, penalty: float, folds: list[Array]) -> Array:
    margins = np.empty((len(classes), count))
    for held in folds:
        weights, bias = _one_against_rest(kernel[np.ix_(~held, ~held)], classes[~held], count, penalty)
        margins[held] = kernel[np.ix_(held, ~held)] @ weights + bias
    return margins


def _one_against_rest(kernel: Array, classes: Array, count: int, penalty: float) -> tuple[Array, Array]:
    weights, bias = np.zeros((len(classes), count)), np.full(count, -1.0)
    for index in range(count):
        if 0 < (members := classes == index).sum() < len(classes):
            machine = SVC(C=penalty, kernel="precomputed", class_weight="balanced").fit(kernel, members)
            weights[machine.support_, index], bias[index] = machine.dual_coef_[0], machine.intercept_[0]
    return weights, bias
