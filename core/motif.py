"""The motif: four moments of each measure over a speaker's utterances (Pentari et al.)."""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array
from .errors import TonegraphError
from .measures import MEASURES

MOMENTS = ("mean", "std", "skewness", "kurtosis")
# A spread this small beside the mean is rounding error, whose shape means nothing.
_FLAT = 1e-12


def moments(rows: ArrayLike) -> Array:
    """The (4, measures) `MOMENTS` of (utterances, measures) rows; 0 where undefined.

    These are population moments, and a normal distribution's kurtosis is 3.
    """
    table = np.asarray(rows, np.float64, order="C")
    if table.ndim != 2:
        raise TonegraphError(
            f"a motif is taken over a table of utterances by measures, not shape {table.shape}"
        )
    return _moments(table)


class RollingMotif:
    """The moments of the latest `capacity` utterances. `count` is how many were ever added."""

    def __init__(self, capacity: int = 32, measures: int = len(MEASURES)) -> None:
        if capacity < 1:
            raise TonegraphError(f"a motif of {capacity} utterances is empty: give it room for 1 or more")
        self._rows = np.zeros((capacity, measures))
        self.count = 0

    def add(self, measures: ArrayLike) -> None:
        """Add one utterance, in place of the oldest when full."""
        self._rows[self.count % len(self._rows)] = measures
        self.count += 1

    def moments(self) -> Array:
        """As `moments`, over the utterances held."""
        return _moments(self._rows[: self.count])


def _moments(rows: Array) -> Array:
    share = 1 / max(len(rows), 1)
    mean = rows.sum(0) * share
    deviations = rows - mean
    std = np.sqrt((deviations * deviations).sum(0) * share)
    varies = std > _FLAT * abs(mean)
    scores = deviations / np.where(varies, std, np.inf)
    cubes = scores * scores * scores
    return np.array((mean, std * varies, cubes.sum(0) * share, (cubes * scores).sum(0) * share))
