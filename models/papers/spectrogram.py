"""Mel spectrograms and MFCC by HTK's conventions, which the papers' toolkits follow."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...core.arrays import Array
from ...core.timing import RATE

MFCC_WIDTH = 39
_RANGE_DB = 80.0


def mel_power(samples: Array, bands: int, length: int, step: int) -> Array:
    """(frames, bands) power of Hann frames of `length` samples. Short input is padded to one frame."""
    padded = np.pad(samples, (0, max(0, length - len(samples))))
    frames = sliding_window_view(padded, length)[::step] * np.hanning(length).astype(np.float32)
    return np.abs(np.fft.rfft(frames)) ** 2 @ _triangles(bands, length).T


def mel_picture(samples: Array, bands: int, length: int, step: int) -> Array:
    """(bands, frames) in 0..1, spanning the 80 dB below the loudest cell."""
    level_db = 10 * np.log10(mel_power(samples, bands, length, step).T + 1e-20)
    return np.clip(1 + (level_db - level_db.max()) / _RANGE_DB, 0, 1).astype(np.float32)


def mfcc_with_deltas(samples: Array) -> Array:
    """(frames, 39) at 100 Hz: 13 coefficients and two differences, for which the first 4 frames are spent."""
    bands = np.log(mel_power(samples[1:] - 0.97 * samples[:-1], 26, 399, 160) + 1e-8)
    basis = np.cos(np.pi / 26 * np.outer(np.arange(26) + 0.5, np.arange(13))) * np.sqrt(2 / 26)
    cepstra = bands @ basis
    speed = (cepstra[2:] - cepstra[:-2]) / 2
    return np.hstack([cepstra[4:], speed[2:], (speed[2:] - speed[:-2]) / 2]).astype(np.float32)


@cache
def _triangles(bands: int, length: int) -> Array:
    mels = np.log1p(np.fft.rfftfreq(length, 1 / RATE) / 700)
    centres, width = np.linspace(0, np.log1p(RATE / 2 / 700), bands + 2, retstep=True)
    return np.maximum(0, 1 - np.abs(mels - centres[1:-1, None]) / width).astype(np.float32)
