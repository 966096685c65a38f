"""Whatever a caller pushes, to finite float32 (frames, channels) at 16 kHz."""

import numpy as np
import soxr
from numpy.typing import ArrayLike

from ...core.arrays import Array
from ...core.channels import ChannelMixer
from ...core.errors import TonegraphError
from ...core.timing import MAX_CHANNELS, MAX_RATE, MIN_RATE, RATE
from ...core.upsampling import Upsampler
from .encodings import ENCODINGS, decode_bytes, expand
from .sample_checks import LARGEST, ScaleCheck, as_frames, refuse_compressed

Samples = ArrayLike | bytes | bytearray | memoryview


class Intake:
    """One stream's input format, and the state of its mixer and resampler."""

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
        self.outputs = channels if split else 1
        self._mixer = ChannelMixer()
        self._resampler = _resampler(self.rate, self.outputs)
        self._scale = ScaleCheck(self.rate)
        self._leftover = b""
        self._fresh = True

    def decode(self, samples: Samples) -> Array:
        """The samples as (frames, channels), not yet scaled. Bytes may end in the middle of a frame."""
        if isinstance(samples, bytes | bytearray) or (
            isinstance(samples, memoryview) and samples.itemsize == 1
        ):
            data = self._leftover + bytes(samples)
            if self._fresh:
                refuse_compressed(data)
            self._fresh = False
            whole = len(data) - len(data) % (ENCODINGS[self.encoding] * self.channels)
            self._leftover = data[whole:]
            frames = decode_bytes(data[:whole], self.encoding).reshape(-1, self.channels)
            if self.encoding == "f32le":
                self._scale.check(frames)
            return frames
        frames = as_frames(samples, self.channels, exact=bool(self.split or self.channel))
        self._scale.check(frames)
        return expand(frames, self.encoding)

    def convert(self, frames: Array) -> Array:
        """Decoded frames to (frames, outputs) at 16 kHz, in an array of their own."""
        if self.channel:
            frames = frames[:, self.channel - 1 : self.channel]
        if frames.dtype.kind == "f":
            frames = np.where(np.abs(frames) <= LARGEST, frames, 0).astype(np.float32, "C", copy=False)
        else:
            half = np.float32(1 << (8 * frames.itemsize - 1))
            frames = frames.astype(np.float32, "C") / half - (frames.dtype.kind == "u")
        if not self.split and frames.shape[1] > 1:
            frames = self._mixer.push(frames)[:, None]
        return self._resampler.resample_chunk(frames) if self._resampler else frames

    def drain(self) -> Array:
        """What the resampler holds back. The next samples start afresh."""
        tail = np.zeros((0, self.outputs), np.float32)
        if self._resampler:
            tail = self._resampler.resample_chunk(tail, last=True)
            self._resampler.clear()
        self._leftover = b""
        return tail


def _resampler(rate: float, channels: int) -> Upsampler | soxr.ResampleStream | None:
    if rate == RATE:
        return None
    return Upsampler(channels) if 2 * rate == RATE else soxr.ResampleStream(rate, RATE, channels)
