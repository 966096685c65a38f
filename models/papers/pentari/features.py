"""One row of graph measures for an utterance that arrives in hops, in training and in the monitor alike."""

from collections import deque

import numpy as np
import soxr

from ....core.arrays import Array
from ....core.graph_signal import signal_measures
from ....core.graph_stream import MEMORY_HOPS
from ....core.timing import RATE
from ...interface import concluding_hops
from .settings import PentariSettings


def at_analysis_rate(signal: Array, rate: int, settings: PentariSettings) -> Array:
    """How many edges a second holds depends on the rate, so the settings fix it."""
    return signal if rate == settings.rate else soxr.resample(signal, rate, settings.rate)


def paper_measures(signal: Array, settings: PentariSettings) -> Array:
    """The 11 measures of a whole signal at the analysis rate."""
    return signal_measures(
        signal,
        (settings.structural_window, settings.structural_overlap),
        (settings.statistical_window, settings.statistical_overlap),
        settings.detector,
    )


class PaperRow:
    """The paper's thresholds span a whole clip, so each row is measured afresh on the speech so far."""

    def __init__(self, settings: PentariSettings) -> None:
        self._settings = settings
        self._hops = deque([np.empty(0, np.float32)], MEMORY_HOPS)

    def push(self, hop: Array) -> None:
        """Take the next hop at 16 kHz."""
        self._hops.append(hop.astype(np.float32))

    def row(self) -> Array:
        """The 11 `MEASURES`."""
        signal = at_analysis_rate(np.concatenate(self._hops), RATE, self._settings)
        return paper_measures(signal, self._settings)


def graph_row(graphs: Array) -> Array:
    """The default model's (hops, `GRAPH_FEATURES`), averaged over the windows of speech longer than one."""
    return graphs[concluding_hops(len(graphs))].mean(0, np.float64)
