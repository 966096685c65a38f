"""One channel at 16 kHz in, the hops of its runs of speech out."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.conditioning import CHUNK, CHUNK_CONTEXT, remove_dc
from ...core.mel import CONTEXT
from ...core.segmenter import MAX_LEAD, Piece, Segmenter
from ...core.timing import HOP
from ...models.backends.calls import Steps, run
from ...models.vad.gate import SpeechGate

_HISTORY = CONTEXT + MAX_LEAD + 2 * HOP


class Speech(NamedTuple):
    """A piece of a run, with its samples as (hops, CONTEXT + HOP)."""

    piece: Piece
    hops: Array


class SpeechSegmenter:
    """Gates and segments unbroken audio that begins at sample `position` of its session."""

    def __init__(self, position: int = 0, floor: int = 0) -> None:
        self.position = position
        self._gate = SpeechGate()
        self._segmenter = Segmenter(position - position % HOP, max(position, floor))
        self._dc = np.zeros(3)
        self._recent = np.zeros(_HISTORY, np.float32)
        self._waiting: list[Array] = []

    def push(self, samples: Array) -> Steps[list[Speech]]:
        """Take finite float32 samples, which the caller must not reuse."""
        self._waiting.append(samples)
        self.position += len(samples)
        return (yield from self._analyse(0)) if self.position >= self._segmenter.due else []

    def flush(self) -> Steps[list[Speech]]:
        """Complete the last hop with silence and end the open run. The segmenter is then spent."""
        real_end = self.position
        found = yield from self._analyse(-real_end % HOP)
        for piece in self._segmenter.flush():
            if found and found[-1].piece.end is None:
                found[-1].piece.end, found[-1].piece.closed_at = piece.end, piece.closed_at
            else:
                found.append(Speech(piece, np.zeros((0, CONTEXT + HOP), np.float32)))
        for piece, _ in found:
            piece.end = min(piece.end or real_end, real_end)
        return found

    def _analyse(self, padding: int) -> Steps[list[Speech]]:
        fresh = remove_dc(np.concatenate(self._waiting or [self._recent[:0]]), self._dc)
        self._waiting = []
        self.position += padding
        samples = np.concatenate((self._recent, fresh, np.zeros(padding, np.float32)))
        self._recent = samples[-_HISTORY:].copy()
        first = self.position - len(samples)
        ungated = samples[self._segmenter.position - first - CHUNK_CONTEXT :]
        probabilities = []
        if len(ungated) >= CHUNK_CONTEXT + CHUNK:
            probabilities = (yield from self._gate.push(ungated)).tolist()
        found = []
        for piece in self._segmenter.push(probabilities, self.position):
            hops = np.empty((len(piece.hops), CONTEXT + HOP), np.float32)
            for row, hop in enumerate(piece.hops):
                hops[row] = samples[hop * HOP - first - CONTEXT : (hop + 1) * HOP - first]
            found.append(Speech(piece, hops))
        return found


def find_speech(samples: Array) -> list[Speech]:
    """The whole runs of a 16 kHz recording, as a stream would find them."""
    segmenter = SpeechSegmenter()
    runs: list[Speech] = []
    for piece, hops in run(segmenter.push(np.asarray(samples, np.float32))) + run(segmenter.flush()):
        if runs and runs[-1].piece.end is None:
            head, earlier = runs.pop()
            piece = Piece(head.start, head.hops + piece.hops, head.lead, piece.end)
            hops = np.concatenate((earlier, hops))
        runs.append(Speech(piece, hops))
    return runs


def cut_hops(samples: Array) -> Array:
    """All of a 16 kHz recording as (hops, CONTEXT + HOP), completed with silence."""
    padded = np.pad(np.asarray(samples, np.float32), (CONTEXT, -len(samples) % HOP if len(samples) else HOP))
    return np.lib.stride_tricks.sliding_window_view(padded, CONTEXT + HOP)[::HOP].copy()
