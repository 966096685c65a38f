"""Each hop's summary: statistics of every feature set over the last 4 s of the utterance."""

import numpy as np

from .acoustics import MFCC_COUNT, PROSODY
from .arrays import Array
from .kernels import kernel, zeros
from .timing import WINDOW_HOPS

# A frame's descriptors are its MFCC, then its prosody.
DESCRIPTORS = MFCC_COUNT + len(PROSODY)
_PITCH, _VOICING, _LOUDNESS = (MFCC_COUNT + PROSODY.index(name) for name in ("pitch", "voicing", "loudness"))
_AUDIBLE_DB = -30.0
_TYPICAL_PITCH = 30.0

_EVERY_FRAME, _AUDIBLE_FRAMES, _VOICED_FRAMES = range(3)
_COUNTED_OVER = np.full(DESCRIPTORS, _AUDIBLE_FRAMES)
_COUNTED_OVER[[_VOICING, _LOUDNESS]] = _EVERY_FRAME
_COUNTED_OVER[[MFCC_COUNT + PROSODY.index(n) for n in ("pitch", "pitch_slope", "jitter", "shimmer")]] = (
    _VOICED_FRAMES
)
_WORDS_AT = 3 + 2 * DESCRIPTORS


def layout(graph_features: int, words: int, encoder_width: int) -> dict[str, slice]:
    """Where each feature set lies in a summary. Sets of no width are left out."""
    widths = {
        "graphs": graph_features,
        "mfcc": 2 * MFCC_COUNT,
        "prosody": 2 * len(PROSODY),
        "words": words,
        "encoder": 2 * encoder_width,
    }
    ends = np.cumsum(list(widths.values())).tolist()
    return {
        name: slice(end - width, end)
        for (name, width), end in zip(widths.items(), ends, strict=True)
        if width
    }


def audible(descriptors: Array) -> Array:
    """The frames, of any (..., DESCRIPTORS) array, that are loud enough to count as audio words."""
    return descriptors[descriptors[..., _LOUDNESS] > _AUDIBLE_DB]


class Summariser:
    """The state of one utterance. `codebook` is (DESCRIPTORS, words), in descriptors times `scale`."""

    def __init__(self, codebook: Array, scale: Array, encoder_width: int) -> None:
        self._codebook, self._scale = codebook, scale
        self._window = np.zeros(
            (WINDOW_HOPS, _WORDS_AT + codebook.shape[1] + 2 * encoder_width + 1), np.float32
        )
        self._totals = np.zeros(self._window.shape[1])
        self._hops = 0

    def push(self, graphs: Array, descriptors: Array, moments: Array) -> Array:
        """Summaries of the next hops, from their graph features, frame descriptors and encoder moments."""
        state = self._window, self._totals, self._hops
        self._hops += len(graphs)
        return _summarise(graphs, descriptors, moments, self._codebook, self._scale, *state)


@kernel(fastmath=True)
def _summarise(
    graphs: Array,
    descriptors: Array,
    moments: Array,
    codebook: Array,
    scale: Array,
    window: Array,
    totals: Array,
    hops_before: int,
) -> Array:
    words, width, first = codebook.shape[1], moments.shape[1] // 2, graphs.shape[1]
    summaries = zeros((len(graphs), first + 2 * DESCRIPTORS + words + 2 * width), np.float32)
    distances = zeros(words, np.float32)
    moments_at = _WORDS_AT + words
    for h in range(len(graphs)):
        sums, summary = window[(hops_before + h) % WINDOW_HOPS], summaries[h]
        for i in range(len(sums)):
            totals[i] -= sums[i]
            sums[i] = 0
        for frame in descriptors[h]:
            counted = (True, frame[_LOUDNESS] > _AUDIBLE_DB, frame[_VOICING] > 0)
            for kind in range(3):
                sums[kind] += counted[kind]
            for d in range(DESCRIPTORS):
                if counted[_COUNTED_OVER[d]]:
                    value = frame[d] - (_TYPICAL_PITCH if d == _PITCH else 0.0)
                    sums[3 + 2 * d] += value
                    sums[4 + 2 * d] += value * value
            if words and counted[_AUDIBLE_FRAMES]:
                for w in range(words):
                    distances[w] = 0
                for d in range(DESCRIPTORS):
                    scaled = frame[d] * scale[d]
                    for w in range(words):
                        distances[w] += (scaled - codebook[d, w]) ** 2
                nearest = 0
                for w in range(words):
                    if distances[w] < distances[nearest]:
                        nearest = w
                sums[_WORDS_AT + nearest] += 1
        # The last is the hop's weight, unless the encoder gives its own.
        sums[-1] = 1
        for i in range(moments.shape[1]):
            sums[moments_at + i] = moments[h, i]
        for i in range(len(sums)):
            totals[i] += sums[i]

        for i in range(first):
            summary[i] = graphs[h, i]
        for d in range(DESCRIPTORS):
            count = max(totals[_COUNTED_OVER[d]], 1.0)
            mean = totals[3 + 2 * d] / count
            summary[first + 2 * d] = mean
            summary[first + 2 * d + 1] = np.sqrt(max(totals[4 + 2 * d] / count - mean * mean, 1e-6))
        at = first + 2 * DESCRIPTORS
        for w in range(words):
            summary[at + w] = np.sqrt(max(totals[_WORDS_AT + w], 0.0) / max(totals[_AUDIBLE_FRAMES], 1.0))
        at += words
        share = 1 / totals[-1]
        for i in range(width):
            mean = totals[moments_at + i] * share
            summary[at + i] = mean
            summary[at + width + i] = np.sqrt(max(totals[moments_at + width + i] * share - mean * mean, 1e-4))
    return summaries
