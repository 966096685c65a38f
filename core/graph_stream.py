"""The graph features of an utterance, hop by hop: the paper's 11 measures, then richer ones."""

import numpy as np

from .arrays import Array
from .correlation import CorrelationGraph
from .edges import StructuralStream
from .errors import TonegraphError
from .graph_contours import CONTOURS, ContourStream
from .graph_texture import TEXTURE, TextureStream
from .kernels import kernel, zeros
from .measures import MEASURES, measure_spans
from .mel import FRAMES_PER_HOP
from .timing import HOP, WINDOW_HOPS
from .visibility import visibility_graph

# `measures` covers this many hops, more than the longest utterance.
MEMORY_HOPS = 48
# The paper's EMODB windows, scaled from 48 kHz to 16 kHz: segments for one graph, a hop for the other.
SEGMENTS, SEGMENT_OVERLAP = 64, 16
# Every second sample gives nearly the same correlation for half the memory.
STRIDE = 2

# Waveform graphs are pooled over voiced frames, and these few over audible unvoiced frames too.
_UNVOICED = ("wave16000_strength", "wave8000_degree", "wave4000_strength")
_UNVOICED_COLUMNS = tuple(TEXTURE.index(name) for name in _UNVOICED)
_VOICED, _AUDIBLE = CONTOURS.index("pitch_presence"), CONTOURS.index("loudness_presence")
_POOLED = (*TEXTURE, *CONTOURS, *(f"unvoiced_{name}" for name in _UNVOICED))
_SPREAD = tuple(name for name in _POOLED if not name.endswith("presence") and not name.startswith("unvoiced"))
_SPREAD_COLUMNS = np.array([_POOLED.index(name) for name in _SPREAD])
GRAPH_FEATURES = (*MEASURES, *_POOLED, *(f"{name}_spread" for name in _SPREAD))
_MEASURE_COUNT = len(MEASURES)


class GraphStream:
    """The state of one utterance. No result depends on gain, on later audio or on how hops are batched."""

    def __init__(self) -> None:
        self._structure = StructuralStream(SEGMENTS, SEGMENT_OVERLAP)
        self._series = np.empty(0)
        # The length of the series at each of the latest hop boundaries.
        self._marks = [0]
        self._correlation = CorrelationGraph(HOP // STRIDE, MEMORY_HOPS)
        self._edges, self._weights = np.empty((0, 2), np.int32), np.empty(0)
        self._texture, self._contours = TextureStream(), ContourStream()
        self._sums = np.zeros((WINDOW_HOPS, 3, len(_POOLED)))

    def push(self, samples: Array, pitch: Array, loudness: Array) -> Array:
        """Float32 (hops, `GRAPH_FEATURES`): each row describes the `WINDOW_HOPS` hops that end with its own.

        `samples` are whole hops at 16 kHz. `pitch` (semitones, 0 if unvoiced) and `loudness` (dB) have 20
        frames a hop. All must be finite.
        """
        count, frames = samples.size // HOP, samples.size // HOP * FRAMES_PER_HOP
        if samples.size % HOP or pitch.size != frames or loudness.size != frames:
            raise TonegraphError(
                f"{samples.size} samples with {pitch.size} and {loudness.size} frames are not whole hops: "
                f"pass {HOP} samples and {FRAMES_PER_HOP} frames for each"
            )
        hops, done = _by_hop(samples, count, HOP), self._correlation.nodes
        points, totals = self._structure.push(hops)
        self._marks += (totals + len(self._series)).tolist()
        self._series = np.concatenate((self._series, points))
        edges, weights = self._correlation.add(hops[:, ::STRIDE])
        self._edges = np.concatenate((self._edges, edges))
        self._weights = np.concatenate((self._weights, weights))

        rows = np.empty((count, len(GRAPH_FEATURES)), np.float32)
        self._measure(rows, WINDOW_HOPS)
        contours = self._contours.push(
            _by_hop(pitch, count, FRAMES_PER_HOP), _by_hop(loudness, count, FRAMES_PER_HOP)
        )
        _pool(self._texture.push(hops), contours, self._sums, done, rows)
        if len(self._marks) > MEMORY_HOPS + 1:
            self._forget()
        return rows

    def measures(self) -> Array:
        """The 11 `MEASURES` of the utterance so far."""
        rows = np.empty((1, _MEASURE_COUNT))
        self._measure(rows, MEMORY_HOPS)
        return rows[0]

    def _measure(self, rows: Array, window: int) -> None:
        """Fill in the 11 measures for the latest len(rows) hops."""
        if not len(rows):
            return
        marks, nodes = self._marks, self._correlation.nodes
        spans = [
            (marks[max(end - window, 0)], marks[end]) for end in range(len(marks) - len(rows), len(marks))
        ]
        edges = visibility_graph(self._series)
        rows[:, :6] = measure_spans(edges, np.ones(len(edges)), np.array(spans, np.int64))
        spans = [(max(end - window, 0), end) for end in range(nodes - len(rows) + 1, nodes + 1)]
        rows[:, 6:_MEASURE_COUNT] = measure_spans(self._edges, self._weights, np.array(spans, np.int64))[
            :, :5
        ]

    def _forget(self) -> None:
        first = self._marks[-MEMORY_HOPS - 1]
        self._marks = [mark - first for mark in self._marks[-MEMORY_HOPS - 1 :]]
        self._series = self._series[first:].copy()
        recent = self._edges[:, 0] >= self._correlation.nodes - MEMORY_HOPS
        self._edges, self._weights = self._edges[recent], self._weights[recent]


def _by_hop(values: Array, count: int, width: int) -> Array:
    return np.ascontiguousarray(values, np.float32).reshape(count, width)


@kernel()
def _pool(texture: Array, contours: Array, sums: Array, done: int, rows: Array) -> None:
    """Write each column's mean and spread. `sums` is a ring of each hop's counts, sums and squares."""
    columns, waves = sums.shape[2], texture.shape[2]
    values, window = zeros(columns, np.float64), zeros((3, columns), np.float64)
    for h in range(len(rows)):
        hop = sums[(done + h) % WINDOW_HOPS]
        hop[:] = 0
        for f in range(FRAMES_PER_HOP):
            voiced, audible = contours[h, f, _VOICED] == 1, contours[h, f, _AUDIBLE] == 1
            for c in range(waves):
                values[c] = texture[h, f, c] if voiced else np.nan
            for c in range(contours.shape[2]):
                values[waves + c] = contours[h, f, c]
            for c, column in enumerate(_UNVOICED_COLUMNS):
                values[waves + contours.shape[2] + c] = (
                    texture[h, f, column] if audible and not voiced else np.nan
                )
            for c in range(columns):
                value = 0.0 if np.isnan(values[c]) else values[c]
                hop[0, c] += not np.isnan(values[c])
                hop[1, c] += value
                hop[2, c] += value * value
        window[:] = 0
        for slot in range(min(done + h + 1, WINDOW_HOPS)):
            for power in range(3):
                for c in range(columns):
                    window[power, c] += sums[slot, power, c]
        for c in range(columns):
            rows[h, _MEASURE_COUNT + c] = window[1, c] / max(window[0, c], 1.0)
        for k, c in enumerate(_SPREAD_COLUMNS):
            frames = max(window[0, c], 1.0)
            variance = window[2, c] / frames - (window[1, c] / frames) ** 2
            rows[h, _MEASURE_COUNT + columns + k] = np.sqrt(max(variance, 0.0))
