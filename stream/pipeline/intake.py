"""Whatever a caller pushes, to finite float32 (frames, channels) at 16 kHz."""

import numpy as np
import soxr
from numpy.typing import ArrayLike

from ...core.arrays import Array
from ...core.channels import ChannelMixer
from ...core.errors import TonegraphError
from ...core.timing import MAX_CHANNELS, MAX_RATE, MIN_RATE, RATE

Samples = ArrayLike | bytes | bytearray | memoryview

_ENCODINGS = {"s16le": "<i2", "s32le": "<i4", "f32le": "<f4", "mulaw": "u1"}
# Float audio may overshoot 1, and some tools store 16-bit values as floats; anything larger is corrupt.
_LARGEST = 65_536.0


def _mulaw_table() -> Array:
    """ITU-T G.711: inverted bits hold a sign, a 3-bit exponent and a 4-bit mantissa."""
    code = 255 - np.arange(256)
    magnitude = ((((code & 15) << 3) + 132) << ((code >> 4) & 7)) - 132
    return (np.where(code & 128, -magnitude, magnitude) / 32_768).astype(np.float32)


_MULAW = _mulaw_table()


class Intake:
    """One stream's input format, and the state of its mixer and resampler."""

    def __init__(self, rate: float, channels: int, encoding: str, channel: int | None, split: bool) -> None:
        if not MIN_RATE <= rate <= MAX_RATE:
            raise TonegraphError(f"a sample rate of {rate} Hz is not supported: use {MIN_RATE} to {MAX_RATE}")
        if not 1 <= channels <= MAX_CHANNELS:
            raise TonegraphError(f"{channels} channels are not supported: use 1 to {MAX_CHANNELS}")
        if encoding not in _ENCODINGS:
            raise TonegraphError(f"there is no encoding {encoding!r}: choose from {', '.join(_ENCODINGS)}")
        if channel is not None and split:
            raise TonegraphError(
                "a channel cannot be both picked and split: use --channel or --split-channels"
            )
        if channel is not None and not 1 <= channel <= channels:
            raise TonegraphError(f"there is no channel {channel}: the input has {channels}, counted from 1")
        self.rate, self.channels, self.encoding, self.channel, self.split = (
            rate,
            channels,
            encoding,
            channel,
            split,
        )
        self.outputs = channels if split else 1
        self._mixer = ChannelMixer()
        self._resampler = None if rate == RATE else soxr.ResampleStream(rate, RATE, self.outputs)
        self._leftover = b""

    def decode(self, samples: Samples) -> Array:
        """The samples as (frames, channels), not yet scaled. Bytes may end in the middle of a frame."""
        if isinstance(samples, bytes | bytearray | memoryview):
            data, dtype = self._leftover + bytes(samples), np.dtype(_ENCODINGS[self.encoding])
            whole = len(data) - len(data) % (dtype.itemsize * self.channels)
            self._leftover = data[whole:]
            frames = np.frombuffer(data, dtype, whole // dtype.itemsize).reshape(-1, self.channels)
            return _MULAW[frames] if self.encoding == "mulaw" else frames
        frames = np.asarray(samples)
        if frames.ndim == 1 and (self.channels == 1 or not len(frames)):
            frames = frames.reshape(-1, self.channels)
        mixable = (
            frames.ndim == 2 and 0 < frames.shape[1] <= MAX_CHANNELS and not (self.split or self.channel)
        )
        if not mixable and frames.shape[1:] != (self.channels,):
            raise TonegraphError(
                f"samples of shape {frames.shape} are not (frames, {self.channels}): reshape them"
            )
        if frames.dtype.kind != "f" and frames.dtype.str[1:] not in ("i2", "i4", "u1"):
            raise TonegraphError(f"samples of type {frames.dtype} are not audio: give floats, int16 or int32")
        return _MULAW[frames] if self.encoding == "mulaw" and frames.dtype == np.uint8 else frames

    def convert(self, frames: Array) -> Array:
        """Decoded frames to (frames, outputs) at 16 kHz, in an array of their own."""
        if self.channel:
            frames = frames[:, self.channel - 1 : self.channel]
        if frames.dtype.kind == "f":
            frames = np.where(np.abs(frames) <= np.float32(_LARGEST), frames, 0).astype(
                np.float32, "C", copy=False
            )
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
