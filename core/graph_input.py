"""The checks that stand between a caller's arrays and the graph kernels, which check nothing."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .arrays import Array
from .errors import TonegraphError
from .kernels import kernel


def checked_series(values: ArrayLike, dtype: DTypeLike = np.float64) -> Array:
    """`values` as a contiguous, finite, one-dimensional array."""
    series = np.asarray(values, dtype, order="C")
    if series.ndim != 1:
        raise TonegraphError(f"a series has one dimension, not shape {series.shape}: pass one channel")
    if not _is_finite(series):
        raise TonegraphError("the series holds NaN or infinity: remove or replace those values")
    return series


def window_step(window: int, overlap: int) -> int:
    """The distance between the starts of successive windows."""
    if window < 2 or not 0 <= overlap < window:
        raise TonegraphError(
            f"window {window} with overlap {overlap} cannot slide: "
            "use a window of 2 or more and a smaller overlap"
        )
    return window - overlap


@kernel()
def _is_finite(series: Array) -> bool:
    """NumPy's own test costs as much as a whole visibility graph of 100 points."""
    finite = True
    for i in range(len(series)):
        finite &= abs(series[i]) < np.inf
    return finite
