"""Headerless samples, as bytes, to arrays."""

import numpy as np

from ...core.arrays import Array

# Each encoding's bytes per sample, under FFmpeg's names.
ENCODINGS = {"s16le": 2, "s24le": 3, "s32le": 4, "f32le": 4, "u8": 1, "mulaw": 1, "alaw": 1}
_TYPES = {"s16le": "<i2", "s32le": "<i4", "f32le": "<f4"}


def _mulaw() -> Array:
    """ITU-T G.711: inverted bits hold a sign, a 3-bit exponent and a 4-bit mantissa."""
    code = 255 - np.arange(256)
    magnitude = ((((code & 15) << 3) + 132) << ((code >> 4) & 7)) - 132
    return np.where(code & 128, -magnitude, magnitude).astype(np.int16)


def _alaw() -> Array:
    """ITU-T G.711: the same fields, with every other bit inverted and a linear first segment."""
    code = np.arange(256) ^ 0x55
    exponent = (code >> 4) & 7
    magnitude = (((code & 15) << 4) + np.where(exponent, 264, 8)) << np.maximum(exponent - 1, 0)
    return np.where(code & 128, magnitude, -magnitude).astype(np.int16)


_TABLES = {"mulaw": _mulaw(), "alaw": _alaw()}


def decode_bytes(data: memoryview, encoding: str) -> Array:
    """Whole samples, as float32 or as integers that fill their type."""
    if encoding == "s24le":
        words = np.zeros((len(data) // 3, 4), np.uint8)
        words[:, 1:] = np.frombuffer(data, np.uint8).reshape(-1, 3)
        return words.view("<i4").ravel()
    return expand(np.frombuffer(data, _TYPES.get(encoding, "u1")), encoding)


def expand(samples: Array, encoding: str) -> Array:
    """G.711 codes as int16; any other samples as they are."""
    return _TABLES[encoding].take(samples) if encoding in _TABLES and samples.dtype == np.uint8 else samples
