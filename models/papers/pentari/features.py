"""One row of graph measures for an utterance that arrives in hops, in training and in the monitor alike."""

from collections import deque

import numpy as np
import soxr

from ....core.acoustics import AcousticStream
from ....core.arrays import Array
from ....core.graph_signal import signal_measures
from ....core.graph_stream import GRAPH_FEATURES, MEMORY_HOPS, GraphStream
from ....core.mel import CONTEXT
from ....core.timing import HOP, RATE, WINDOW_HOPS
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


class StreamedRow:
    """The default model's graph features, averaged over the windows of speech longer than one."""

    def __init__(self) -> None:
        self._acoustics, self._graphs = AcousticStream(), GraphStream()
        self._context = np.zeros(CONTEXT, np.float32)
        self._total = np.zeros(len(GRAPH_FEATURES))
        self._hops = 0

    def push(self, samples: Array) -> None:
        """Take the next whole hops at 16 kHz."""
        joined = np.concatenate((self._context, samples), dtype=np.float32)
        self._context = joined[-CONTEXT:]
        hops = np.stack([joined[start : start + CONTEXT + HOP] for start in range(0, len(samples), HOP)])
        frames = self._acoustics.push(hops)
        for row in self._graphs.push(samples, frames.pitch, frames.loudness):
            self._hops += 1
            self._total = row + self._total * (self._hops > WINDOW_HOPS)

    def row(self) -> Array:
        """The `GRAPH_FEATURES`."""
        return self._total / max(self._hops - WINDOW_HOPS + 1, 1)
