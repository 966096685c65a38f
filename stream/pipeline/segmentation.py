"""Audio at 16 kHz in, the hops of each channel's runs of speech out."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import soxr

from ...core.arrays import Array
from ...core.conditioning import CHUNK, CHUNK_CONTEXT, remove_dc
from ...core.crosstalk import channel_bit
from ...core.mel import CONTEXT
from ...core.segmenter import MAX_LEAD, MIN_CHUNKS, Piece, Segmenter
from ...core.timing import HOP, RATE
from ...models.backends.calls import Steps, run
from .channel_gates import JointGates, SeparateGates
from .intake import SLICE_S

_HISTORY = CONTEXT + MAX_LEAD + 2 * HOP


class Speech(NamedTuple):
    """A piece of a run, with its samples as (hops, CONTEXT + HOP)."""

    piece: Piece
    hops: Array


class ChannelSpeech(NamedTuple):
    """`reach` is a bit mask of the channels on which the voice was at its loudest as the run began."""

    channel: int
    reach: int
    speech: Speech


class SpeechSegmenter:
    """Gates and segments unbroken audio that begins at sample `position` of its session.

    Unless `separate`, a voice that reaches several channels is found on one. No run starts before `floor`.
    """

    def __init__(
        self,
        channels: int = 1,
        separate: bool = False,
        position: int = 0,
        floor: int = 0,
        device: str = "cpu",
        min_chunks: int = MIN_CHUNKS,
    ) -> None:
        self.channels, self.position = channels, position
        self._gates = (SeparateGates if separate or channels == 1 else JointGates)(channels, device)
        self._segmenters = [
            Segmenter(position - position % HOP, max(position, floor), min_chunks) for _ in range(channels)
        ]
        self._dc = np.zeros((channels, 3))
        self._recent = np.zeros((channels, _HISTORY), np.float32)
        self._reach = channel_bit(np.arange(channels, dtype=np.int64))[None]
        self._waiting: list[Array] = []
        # No speech can be found before this sample.
        self.due = self._segmenters[0].due

    def push(self, frames: Array) -> Steps[list[ChannelSpeech]]:
        """Take finite float32 (frames, channels), which the caller must not reuse."""
        self._waiting.append(frames)
        self.position += len(frames)
        return (yield from self._analyse(0)) if self.position >= self.due else []

    def flush(self) -> Steps[list[ChannelSpeech]]:
        """Complete the last hop with silence and end the open runs. The segmenter is then spent."""
        real_end = self.position
        found = yield from self._analyse(-real_end % HOP)
        last = {channel: speech.piece for channel, _, speech in found}
        for channel, segmenter in enumerate(self._segmenters):
            for piece in segmenter.flush():
                if channel in last and last[channel].end is None:
                    last[channel].end, last[channel].closed_at = piece.end, piece.closed_at
                else:
                    nothing = np.zeros((0, CONTEXT + HOP), np.float32)
                    found.append(ChannelSpeech(channel, 0, Speech(piece, nothing)))
        for _, _, (piece, _) in found:
            piece.end = min(piece.end or real_end, real_end)
        return found

    def _analyse(self, padding: int) -> Steps[list[ChannelSpeech]]:
        samples = self._take_waiting(padding)
        first, gated = self.position - samples.shape[1], self._segmenters[0].position
        end = self.position - (self.position - gated) % CHUNK
        probabilities, reach = [np.zeros(0)] * self.channels, self._reach
        if end > gated:
            probabilities, masks = yield from self._gates.push(
                samples[:, gated - first - CHUNK_CONTEXT : end - first]
            )
            if masks is not None:
                reach, self._reach = np.concatenate((reach, masks)), masks[-1:]
        found = []
        for channel, segmenter in enumerate(self._segmenters):
            for piece in segmenter.push(probabilities[channel].tolist(), self.position):
                hops = np.empty((len(piece.hops), CONTEXT + HOP), np.float32)
                for row, hop in enumerate(piece.hops):
                    hops[row] = samples[channel, hop * HOP - first - CONTEXT : (hop + 1) * HOP - first]
                chunks = ((piece.hops[piece.lead] + 1) * HOP - gated) // CHUNK if piece.hops else 0
                mask = int(reach[min(chunks, len(reach) - 1), channel])
                found.append(ChannelSpeech(channel, mask, Speech(piece, hops)))
        self.due = min([segmenter.due for segmenter in self._segmenters])
        return found

    def _take_waiting(self, padding: int) -> Array:
        """(channels, samples): the history, what has come since, and `padding` zeros."""
        samples = np.zeros((self.channels, _HISTORY + sum(map(len, self._waiting)) + padding), np.float32)
        samples[:, :_HISTORY] = self._recent
        if self._waiting:
            for channel, fresh in enumerate(np.ascontiguousarray(np.concatenate(self._waiting).T)):
                samples[channel, _HISTORY : _HISTORY + len(fresh)] = remove_dc(fresh, self._dc[channel])
        self._waiting, self._recent = [], samples[:, -_HISTORY:].copy()
        self.position += padding
        return samples


def joined(earlier: Speech | None, later: Speech) -> Speech:
    """Two pieces of one run as one."""
    if earlier is None:
        return later
    head, tail = earlier.piece, later.piece
    piece = Piece(head.start, head.hops + tail.hops, head.lead, tail.end, tail.closed_at)
    return Speech(piece, np.concatenate((earlier.hops, later.hops)))


def find_speech(samples: Array, floor: int = 0, min_chunks: int = MIN_CHUNKS) -> list[Speech]:
    """The whole runs of a 16 kHz recording, as a stream would find them. None starts before `floor`."""
    runs: list[Speech] = []
    for _, _, speech in _segment(np.asarray(samples, np.float32)[:, None], floor, min_chunks):
        runs.append(joined(runs.pop() if runs and runs[-1].piece.end is None else None, speech))
    return runs


def speech_channel(frames: Array, rate: float) -> Array:
    """Of finite (frames, channels), the one with the most speech, as a stream finds it; else the loudest."""
    if (frames == frames[:, :1]).all():
        return np.ascontiguousarray(frames[:, 0])
    hops = np.zeros(frames.shape[1])
    for channel, _, speech in _segment(soxr.resample(frames.astype(np.float32, copy=False), rate, RATE)):
        hops[channel] += len(speech.hops)
    return np.ascontiguousarray(frames[:, (hops if hops.any() else frames.std(0)).argmax()])


def _segment(frames: Array, floor: int = 0, min_chunks: int = MIN_CHUNKS) -> Iterator[ChannelSpeech]:
    segmenter = SpeechSegmenter(frames.shape[1], floor=floor, min_chunks=min_chunks)
    for start in range(0, len(frames), SLICE_S * RATE):
        yield from run(segmenter.push(frames[start : start + SLICE_S * RATE]))
    yield from run(segmenter.flush())


def cut_hops(samples: Array) -> Array:
    """All of a 16 kHz recording as (hops, CONTEXT + HOP), completed with silence."""
    padded = np.pad(np.asarray(samples, np.float32), (CONTEXT, -len(samples) % HOP if len(samples) else HOP))
    return np.lib.stride_tricks.sliding_window_view(padded, CONTEXT + HOP)[::HOP].copy()
