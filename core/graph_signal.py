"""The 11 measures of a whole signal, as Pentari et al. take them."""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array
from .correlation import correlation_graph
from .edges import structural_series
from .measures import measure_spans
from .visibility import visibility_graph


def signal_measures(
    signal: ArrayLike,
    structural: tuple[int, int] = (200, 50),
    statistical: tuple[int, int] = (10_000, 2_000),
    detector: str = "canny",
) -> Array:
    """The 11 `MEASURES`. The defaults are the paper's for EMODB at 48 kHz.

    `structural` is a window and its overlap in segments; `statistical` is the same in samples.
    """
    series = structural_series(signal, *structural, detector)
    sight_lines = visibility_graph(series)
    nodes, links, weights = correlation_graph(signal, *statistical)
    visibility = measure_spans(sight_lines, np.ones(len(sight_lines)), np.array([[0, len(series)]], np.int64))
    correlation = measure_spans(links, weights, np.array([[0, nodes]], np.int64))
    return np.concatenate([visibility[0], correlation[0, :5]])
