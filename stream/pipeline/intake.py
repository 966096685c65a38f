"""Whatever a caller pushes, to finite float32 (frames, channels) at 16 kHz."""

import math
from collections.abc import Iterator
from itertools import groupby

import numpy as np
import soxr
from numpy.typing import ArrayLike

from ...core.arrays import Array
from ...core.errors import TonegraphError
from ...core.timing import MAX_CHANNELS, MAX_RATE, MIN_RATE, RATE
from ...core.upsampling import Upsampler
from .encodings import ENCODINGS, decode_bytes, expand
from .sample_checks import LARGEST, ScaleCheck, as_frames, refuse_compressed

Samples = ArrayLike | bytes | bytearray | memoryview
# A long block is analysed in slices, so that working memory does not grow with it.
SLICE_S = 12


class Intake:
    """One stream's input format, its resampler, and the samples that wait to be analysed."""

    def __init__(self, rate: float, channels: int, encoding: str, channel: int | None, split: bool) -> None:
        if not MIN_RATE <= rate <= MAX_RATE:
            raise TonegraphError(f"a sample rate of {rate} Hz is not supported: use {MIN_RATE} to {MAX_RATE}")
        if not 1 <= channels <= MAX_CHANNELS:
            raise TonegraphError(f"{channels} channels are not supported: use 1 to {MAX_CHANNELS}")
        if encoding not in ENCODINGS:
            raise TonegraphError(f"there is no encoding {encoding!r}: choose from {', '.join(ENCODINGS)}")
        if channel is not None and split:
            raise TonegraphError(
                "a channel cannot be both picked and split: use --channel or --split-channels"
            )
        if channel is not None and not 1 <= channel <= channels:
            raise TonegraphError(f"there is no channel {channel}: the input has {channels}, counted from 1")
        self.rate, self.channels, self.encoding = float(rate), int(channels), encoding
        self.channel, self.split = channel, split
        self._frame_bytes = ENCODINGS[encoding] * self.channels
        self._scale = ScaleCheck(self.rate)
        self._bytes = bytearray()
        self._blocks: list[Array] = []
        self._counted = 0
        self._width = 1 if channel else self.channels
        self._resampler = _resampler(self.rate, self._width)

    @property
    def frames(self) -> int:
        """How many were added since the last `drain`."""
        return self._counted + len(self._bytes) // self._frame_bytes

    def frames_for(self, samples: int) -> int:
        """How many frames it takes, at the least, for `take` to have given this many at 16 kHz."""
        held = Upsampler.DELAY if isinstance(self._resampler, Upsampler) else 0
        return math.ceil(samples * self.rate / RATE) + held

    def add(self, samples: Samples) -> None:
        """Check and queue a block. Bytes may end in the middle of a frame."""
        if isinstance(samples, bytes | bytearray) or (
            isinstance(samples, memoryview) and samples.itemsize == 1
        ):
            if not self._counted and not self._bytes:
                refuse_compressed(bytes(samples[:4]))
            self._bytes += bytes(samples)
            if self.encoding == "f32le":
                self._decode_bytes()
        else:
            frames = as_frames(samples, self.channels, exact=bool(self.split or self.channel))
            self._scale.check(frames)
            self._decode_bytes()
            # The caller may reuse its array. One of a second or more is always taken before the push returns.
            self._queue(expand(frames.copy() if len(frames) < self.rate else frames, self.encoding))

    def take(self) -> Iterator[Array]:
        """All that is queued, in slices of their own. Arrays may have changed the number of channels."""
        self._decode_bytes()
        blocks, self._blocks, step = self._blocks, [], int(SLICE_S * self.rate)
        for (_, width), alike in groupby(blocks, lambda block: (block.dtype, block.shape[1])):
            if width != self._width:
                yield self._resampler_tail()
                self._width, self._resampler = width, _resampler(self.rate, width)
            first, *more = alike
            frames = np.concatenate((first, *more)) if more else first
            for start in range(0, len(frames), step):
                floats = _to_floats(frames[start : start + step])
                yield self._resampler.resample_chunk(floats) if self._resampler else floats

    def drain(self) -> Iterator[Array]:
        """`take`, and what the resampler holds back. The next samples start afresh."""
        yield from self.take()
        self._counted, self._bytes = 0, bytearray()
        yield self._resampler_tail()

    def _decode_bytes(self) -> None:
        if whole := len(self._bytes) - len(self._bytes) % self._frame_bytes:
            data, self._bytes = memoryview(self._bytes)[:whole], self._bytes[whole:]
            frames = decode_bytes(data, self.encoding).reshape(-1, self.channels)
            if self.encoding == "f32le":
                self._scale.check(frames)
            self._queue(frames)

    def _queue(self, frames: Array) -> None:
        if len(frames):
            self._blocks.append(frames[:, self.channel - 1 : self.channel] if self.channel else frames)
            self._counted += len(frames)

    def _resampler_tail(self) -> Array:
        tail = np.zeros((0, self._width), np.float32)
        if self._resampler:
            tail = self._resampler.resample_chunk(tail, last=True)
            self._resampler.clear()
        return tail


def _to_floats(frames: Array) -> Array:
    if frames.dtype.kind == "f":
        return np.where(np.abs(frames) <= LARGEST, frames, 0).astype(np.float32, "C", copy=False)
    floats = np.multiply(frames, 2.0 ** (1 - 8 * frames.itemsize), dtype=np.float32, order="C")
    return floats - 1 if frames.dtype.kind == "u" else floats


def _resampler(rate: float, channels: int) -> Upsampler | soxr.ResampleStream | None:
    if rate == RATE:
        return None
    return Upsampler(channels) if 2 * rate == RATE else soxr.ResampleStream(rate, RATE, channels)
