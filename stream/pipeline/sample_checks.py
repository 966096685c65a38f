"""The mistakes in pushed audio that would otherwise pass for silence or noise."""

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Array
from ...core.errors import TonegraphError
from ...core.timing import MAX_CHANNELS

# Float audio may overshoot 1, and some tools store 16-bit values as floats. A larger sample is taken as zero.
LARGEST = np.float32(65_536)
# More such samples than this, and than this share of all, are a wrong scale and not damage.
_STRAY_SAMPLES, _STRAY_SHARE = 256, 0.01
# As int32, a peak in this range is 96 dB or more below full scale; and it is not dither, which stays lower.
_FAINT_PEAKS = range(1_024, 32_769)
_CONTAINERS = {b"OggS": "Ogg", b"fLaC": "FLAC", b"\x1a\x45\xdf\xa3": "WebM", b"ID3\3": "MP3", b"ID3\4": "MP3"}


def refuse_compressed(first_bytes: bytes) -> None:
    """Raise if a stream's bytes begin as a compressed file does."""
    if name := _CONTAINERS.get(first_bytes[:4]):
        raise TonegraphError(f"these bytes are {name} data, not samples: decode them, or analyse the file")


def as_frames(samples: ArrayLike, channels: int, exact: bool) -> Array:
    """An array as (frames, channels). Unless `exact`, it may have another number of channels."""
    try:
        frames = np.asarray(samples)
    except (TypeError, ValueError, RuntimeError) as error:
        raise TonegraphError(f"the samples are not an array of audio: {error}") from None
    if frames.ndim == 1 and (channels == 1 or not len(frames)):
        frames = frames.reshape(-1, channels)
    if frames.shape[1:] != (channels,):
        # With more columns than rows, a block is far likelier to be (channels, frames).
        most = min(max(len(frames), 2), MAX_CHANNELS) if frames.ndim == 2 and not exact else 0
        if not (most and 0 < frames.shape[1] <= most):
            raise TonegraphError(
                f"samples of shape {frames.shape} are not (frames, {channels}): "
                "transpose or reshape them, or give the stream their number of channels"
            )
    if frames.dtype.kind != "f" and frames.dtype.str[1:] not in ("i2", "i4", "u1"):
        raise TonegraphError(f"samples of type {frames.dtype} are not audio: give floats, int16 or int32")
    return frames


class ScaleCheck:
    """Counts over a whole stream, so that small blocks are refused as a large one is."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._frames = self._oversized = self._peak = self._low_bits = 0

    def check(self, frames: Array) -> None:
        """Raise once floats prove to be far beyond -1..1, or int32 to hold 16-bit values."""
        if not len(frames):
            return
        self._frames += len(frames)
        if frames.dtype.kind == "f":
            self._check_floats(frames)
        elif frames.itemsize == 4 and self._peak < _FAINT_PEAKS.stop:
            self._peak = max(self._peak, int(frames.max()), -int(frames.min()))
            self._low_bits |= int(np.bitwise_or.reduce(frames, None)) & 255
            if self._frames >= self._rate and self._peak in _FAINT_PEAKS and self._low_bits:
                raise TonegraphError(
                    f"int32 samples that peak at {self._peak} are 16-bit values: convert them to int16"
                )

    def _check_floats(self, frames: Array) -> None:
        sizes = np.abs(frames)
        if sizes.max() <= LARGEST:
            return
        oversized = sizes[(sizes > LARGEST) & np.isfinite(sizes)]
        self._oversized += len(oversized)
        if len(oversized) and self._oversized > max(_STRAY_SAMPLES, _STRAY_SHARE * self._frames):
            raise TonegraphError(
                f"float samples reach {oversized.max():.3g}, and audio lies in -1..1: "
                "divide them by their full scale, or name the right encoding"
            )
