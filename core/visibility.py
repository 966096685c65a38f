"""Natural and horizontal visibility graphs. Long series take time in proportion to their edges."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import ArrayLike

from .arrays import Array
from .errors import TonegraphError
from .graph_input import checked_series
from .kernels import kernel, zeros

# A convex series links every pair of points, so edges, not points, are what must be limited.
MAX_EDGES = 1 << 26
# Points this close to collinear block the view, as they do in ts2vg.
_TOLERANCE = 1e-14
# Up to this length, what a point sees fits two 64-bit masks.
_SHORT = 128
_LAGS_AT_ONCE = 4


def visibility_graph(series: ArrayLike, *, horizontal: bool = False) -> Array:
    """The (edges, 2) pairs `earlier, later` of points that see each other, ordered by the later point.

    Two points see each other when all between them lie below the line that joins them (Pentari et al.,
    eq. 1) or, if `horizontal`, below both.
    """
    heights = checked_series(series)
    if horizontal:
        return _horizontal_edges(heights)
    if len(heights) <= _SHORT:
        return _short_natural_edges(heights).copy()
    capacity = 6 * len(heights)
    while True:
        edges = np.empty((min(capacity, MAX_EDGES), 2), np.int32)
        count = _natural_edges(heights, edges)
        if count >= 0:
            return edges[:count]
        if capacity >= MAX_EDGES:
            raise TonegraphError(f"the visibility graph has over {MAX_EDGES:,} edges: pass a shorter series")
        capacity *= 8


@kernel()
def _natural_edges(heights: Array, edges: Array) -> int:
    """Fill `edges` and return their count, or -1 if they do not fit.

    Successive points that `point` sees also see each other. So the next one is among the earlier neighbours
    of the last one, and those are already sorted by slope.
    """
    one = np.uint64(1)
    slopes = zeros(len(edges), np.float64)
    starts = zeros(len(heights) + 1, np.uint64)
    count = np.uint64(0)
    for point in range(one, np.uint64(len(heights))):
        height = heights[point]
        tolerance = _TOLERANCE * max(1.0, abs(height))
        seen = point - one
        while True:
            if count == np.uint64(len(edges)):
                return -1
            slope = (height - heights[seen]) / np.int64(point - seen)
            edges[count, 0], edges[count, 1], slopes[count] = seen, point, slope
            count += one
            slope -= tolerance
            low, high = starts[seen], starts[seen + one]
            if low == high or not slopes[high - one] < slope:
                break
            while high - low > 8:
                middle = (low + high) >> one
                if slopes[middle] < slope:
                    high = middle + one
                else:
                    low = middle + one
            while not slopes[low] < slope:
                low += one
            seen = np.uint64(edges[low, 0])
        starts[point + one] = count
    return int(np.int64(count))


@kernel()
def _short_natural_edges(heights: Array) -> Array:
    """Test every pair, in loops that vectorise: for few points, that beats mispredicting a branch an edge."""
    one, points, pad = np.uint64(1), np.uint64(len(heights)), np.uint64(_LAGS_AT_ONCE)
    # NaN on either side is never seen, and spares the loops their remainders.
    scratch = zeros((3, _SHORT + 2 * _LAGS_AT_ONCE), np.float64)
    padded, tolerances, lowest_slopes = scratch[0], scratch[1], scratch[2]
    for point in range(len(padded)):
        padded[point] = np.nan
    largest = 0.0
    for point in range(points):
        padded[pad + point], lowest_slopes[point] = heights[point], np.inf
        # Multiplying by 1 / lag is faster than dividing, but rounds by a share of the largest height.
        largest = max(largest, abs(heights[point]))
        tolerances[point] = _TOLERANCE * max(1.0, abs(heights[point]), largest / 8)
    # Bit k of a point's masks is set if it sees the point k + 1 before.
    masks = zeros((2, _SHORT + _LAGS_AT_ONCE), np.uint64)
    for lag in range(one, points, pad):
        mask, first_bit = masks[(lag - one) >> np.uint64(6)], one << ((lag - one) & np.uint64(63))
        for earlier in range((points - lag + pad - one) // pad * pad):
            point = earlier + lag
            height, tolerance = padded[pad + point], tolerances[point]
            lowest, bits = lowest_slopes[point], mask[point]
            for k in range(_LAGS_AT_ONCE):
                slope = (height - padded[pad + earlier - np.uint64(k)]) * (1 / (np.float64(lag) + k))
                bits |= first_bit << np.uint64(k) if slope + tolerance < lowest else np.uint64(0)
                lowest = slope if slope < lowest else lowest
            lowest_slopes[point], mask[point] = lowest, bits
    edges, edge = zeros((len(heights) ** 2 // 2, 2), np.int32), np.uint64(0)
    for later in range(len(heights)):
        for word in range(2):
            bits = masks[word, later]
            while bits:
                bit = np.int64(trailing_zeros(bits))
                edges[edge, 0], edges[edge, 1] = later - 1 - 64 * word - bit, later
                bits &= bits - one
                edge += one
    return edges[:edge]


@kernel()
def _horizontal_edges(heights: Array) -> Array:
    edges = zeros((2 * len(heights), 2), np.int32)
    exposed = zeros(len(heights), np.int32)
    count = depth = 0
    for point in range(len(heights)):
        while depth:
            seen = exposed[depth - 1]
            edges[count, 0], edges[count, 1] = seen, point
            count += 1
            if heights[seen] <= heights[point]:
                depth -= 1
            if heights[seen] >= heights[point]:
                break
        exposed[depth] = point
        depth += 1
    return edges[:count]
