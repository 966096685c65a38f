"""The motif: four moments of each measure over a speaker's utterances (Pentari et al.)."""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array
from .errors import TonegraphError
from .kernels import kernel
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


@kernel(error_model="numpy")
def _moments(rows: Array) -> Array:
    count, columns = rows.shape
    result = np.zeros((4, columns))
    for c in range(columns if count else 0):
        mean = variance = 0.0
        for r in range(count):
            mean += rows[r, c] / count
        for r in range(count):
            variance += (rows[r, c] - mean) ** 2 / count
        result[0, c], std = mean, np.sqrt(variance)
        if std > _FLAT * abs(mean):
            result[1, c] = std
            for r in range(count):
                score = (rows[r, c] - mean) / std
                result[2, c] += score**3 / count
                result[3, c] += score**4 / count
    return result
