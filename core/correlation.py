"""The correlation graph: windows of a signal, linked by the absolute value of Pearson's correlation."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from .arrays import Array
from .errors import TonegraphError
from .graph_input import checked_series, window_step
from .kernels import kernel, zeros

# Every pair of windows is linked, and clustering visits every triple.
MAX_WINDOWS = 2_000


def correlation_graph(signal: ArrayLike, window: int, overlap: int) -> tuple[int, Array, Array]:
    """The node count, (edges, 2) pairs `earlier, later`, and their weights. Flat windows have no edges."""
    step = window_step(window, overlap)
    samples = checked_series(signal, np.float32)
    if len(samples) < window:
        return 0, np.empty((0, 2), np.int32), np.empty(0)
    windows = sliding_window_view(samples, window)[::step]
    if len(windows) > MAX_WINDOWS:
        raise TonegraphError(
            f"the signal makes {len(windows):,} windows and the limit is {MAX_WINDOWS:,}: "
            "pass a shorter signal or less overlap"
        )
    return len(windows), *CorrelationGraph(window, len(windows)).add(windows)


class CorrelationGraph:
    """Links each new window to those before it, among the last `capacity`."""

    def __init__(self, window: int, capacity: int) -> None:
        self._unit_windows = np.empty((capacity, window), np.float32)
        self.nodes = 0

    def add(self, windows: Array) -> tuple[Array, Array]:
        """The new edges and their weights, for (count, window) samples."""
        if windows.shape[1:] != self._unit_windows.shape[1:]:
            raise TonegraphError(
                f"expected windows of {self._unit_windows.shape[1]} samples, not {windows.shape}"
            )
        links = _link(np.array(windows, np.float32, order="C"), self._unit_windows, self.nodes)
        self.nodes += len(windows)
        return links


@kernel(fastmath=True)
def _link(windows: Array, ring: Array, nodes: int) -> tuple[Array, Array]:
    capacity, size = ring.shape
    edges = zeros((len(windows) * capacity, 2), np.int32)
    weights = zeros(len(edges), np.float64)
    count = 0
    for node in range(nodes, nodes + len(windows)):
        window, unit = windows[node - nodes], ring[node % capacity]
        mean = power = 0.0
        for i in range(size):
            mean += np.float64(window[i]) - window[0]
        mean = mean / size + window[0]
        for i in range(size):
            power += (window[i] - mean) ** 2
        scale = 1 / np.sqrt(power) if power > 0 else 0.0
        for i in range(size):
            unit[i] = (window[i] - mean) * scale
        for earlier in range(max(node - capacity + 1, 0), node):
            other = ring[earlier % capacity]
            product = np.float32(0)
            for i in range(size):
                product += unit[i] * other[i]
            if product != 0:
                edges[count, 0], edges[count, 1] = earlier, node
                weights[count] = np.minimum(abs(product), 1.0)
                count += 1
    return edges[:count], weights[:count]
