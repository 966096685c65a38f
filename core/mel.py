"""Whisper's short-time spectrum and mel bands, on frames that end at the present."""

import numpy as np

from .arrays import Array
from .timing import HOP, RATE

FRAME_STEP = 160
FRAME_LENGTH = 400
FRAMES_PER_HOP = HOP // FRAME_STEP
MEL_BANDS = 80
# Samples of the past that come with each hop, so that a hop's frames need no other state.
CONTEXT = 640

_HANN = np.hanning(FRAME_LENGTH + 1)[:-1].astype(np.float32)


def mel_filters() -> Array:
    """Slaney's area-normalised triangles, (bands, bins): linear below 1 kHz, logarithmic above."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / log_step, MEL_BANDS + 2)
    corners = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * log_step))
    bins_hz = np.fft.rfftfreq(FRAME_LENGTH, 1 / RATE)
    triangles = [
        np.interp(bins_hz, corners[band : band + 3], [0, 2 / (corners[band + 2] - corners[band]), 0])
        for band in range(MEL_BANDS)
    ]
    return np.array(triangles, np.float32)


def spectra(hops: Array) -> Array:
    """Complex spectra (hops, frames, bins) of contiguous float32 (hops, CONTEXT + HOP) samples."""
    size = hops.itemsize
    frames: Array = np.ndarray(
        (len(hops), FRAMES_PER_HOP, FRAME_LENGTH),
        np.float32,
        hops,
        offset=(CONTEXT + FRAME_STEP - FRAME_LENGTH) * size,
        strides=((CONTEXT + HOP) * size, FRAME_STEP * size, size),
    )
    return np.fft.rfft(frames * _HANN, norm="forward")
