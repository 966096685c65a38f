"""Scores from counts and sums, so that speakers can be resampled cheaply."""

from collections.abc import Callable

import numpy as np

from ...core.arrays import Array

_RESAMPLES = 2000
_CALIBRATION_BINS = 15


def confusion_matrix(truth: Array, predicted: Array, classes: int) -> Array:
    """Counts (true, predicted). A last column takes the prediction -1, which is no verdict."""
    counts = np.zeros((classes, classes + 1), np.int64)
    np.add.at(counts, (truth, predicted), 1)
    return counts


def recalls(confusion: Array) -> Array:
    """Each class's recall in percent; NaN for a class with no clip."""
    support = confusion.sum(axis=1)
    return np.where(support > 0, 100 * confusion.diagonal() / np.maximum(support, 1), np.nan)


def uar(confusion: Array) -> float:
    """Unweighted average recall in percent, over the classes that occur."""
    return float(np.nanmean(recalls(confusion)))


def macro_f1(confusion: Array) -> float:
    """The mean F1 in percent, over the classes that occur."""
    support, claimed = confusion.sum(axis=1), confusion.sum(axis=0)[:-1]
    occurs = support > 0
    return float(np.mean(200 * confusion.diagonal()[occurs] / (support + claimed)[occurs]))


def calibration_error(confidence: Array, correct: Array) -> float:
    """ECE: the gap between confidence and accuracy, averaged over equal-width bins by their size."""
    bins = np.minimum((confidence * _CALIBRATION_BINS).astype(int), _CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - correct)).sum() / len(confidence))


def concordance_sums(truth: Array, predicted: Array) -> Array:
    """What `concordance` needs. The sums of several recordings add up to those of all joined."""
    x, y = np.asarray(truth, np.float64), np.asarray(predicted, np.float64)
    return np.array([len(x), x.sum(), y.sum(), x @ x, y @ y, x @ y])


def concordance(sums: Array) -> float:
    """Lin's concordance correlation coefficient; 0 where nothing varies."""
    x, y, xx, yy, xy = sums[1:] / sums[0]
    spread = xx + yy - 2 * x * y
    return float(2 * (xy - x * y) / spread) if spread > 1e-12 * (xx + yy) else 0.0


def interval_over_speakers(
    by_speaker: Array, score: Callable[[Array], float], seed: int
) -> tuple[float, float] | None:
    """A 95% bootstrap interval for `score` of the speakers' summed counts. One speaker gives none."""
    count = len(by_speaker)
    if count < 2:
        return None
    draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    low, high = np.percentile([score(np.tensordot(draw, by_speaker, 1)) for draw in draws], [2.5, 97.5])
    return float(low), float(high)
