"""Natural and horizontal visibility graphs, in time proportional to the number of edges."""

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from .arrays import Array
from .errors import TonegraphError
from .graph_input import checked_series

# A convex series links every pair of points, so edges, not points, are what must be limited.
MAX_EDGES = 1 << 26
# Points this close to collinear block the view, as they do in ts2vg.
_TOLERANCE = 1e-14


def visibility_graph(series: ArrayLike, *, horizontal: bool = False) -> Array:
    """The (edges, 2) pairs `earlier, later` of points that see each other, ordered by the later point.

    Two points see each other when all between them lie below the line that joins them (Pentari et al.,
    eq. 1) or, if `horizontal`, below both.
    """
    heights = checked_series(series)
    if horizontal:
        return _horizontal_edges(heights)
    capacity = 6 * len(heights)
    while True:
        edges = np.empty((min(capacity, MAX_EDGES), 2), np.int32)
        count = _natural_edges(heights, edges)
        if count >= 0:
            return edges[:count]
        if capacity >= MAX_EDGES:
            raise TonegraphError(f"the visibility graph has over {MAX_EDGES:,} edges: pass a shorter series")
        capacity *= 8


@njit(nogil=True, cache=True, error_model="numpy")
def _natural_edges(heights: Array, edges: Array) -> int:
    """Fill `edges` and return their count, or -1 if they do not fit.

    Successive points that `point` sees also see each other. So the next one is among the earlier neighbours
    of the last one, and those are already sorted by slope.
    """
    one = np.uint64(1)
    slopes = np.empty(len(edges))
    starts = np.zeros(len(heights) + 1, np.uint64)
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
    return np.int64(count)


@njit(nogil=True, cache=True)
def _horizontal_edges(heights: Array) -> Array:
    edges = np.empty((2 * len(heights), 2), np.int32)
    exposed = np.empty(len(heights), np.int32)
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
