"""A bundle's speech encoder, as the pipeline runs it."""

import numpy as np

from ..core.arrays import Array
from ..core.mel import MEL_BANDS
from .backends import Step
from .encoder_shape import EncoderShape


class SpeechEncoder:
    """Weights without state, shared by every stream."""

    def __init__(self, shape: EncoderShape, step: Step) -> None:
        self.shape, self.step = shape, step
        self.silence = [np.zeros(size, np.float32) for size in shape.state_shapes]


class EncoderStream:
    """The encoder's state for one run of speech. Each frame is encoded once."""

    def __init__(self, encoder: SpeechEncoder) -> None:
        self._step, self._state, self._hops = encoder.step, encoder.silence, 0

    def push(self, mel: Array) -> tuple[Array, Array]:
        """Output moments and voice vectors, a row for each hop of mel (hops, frames, bands)."""
        hops = np.arange(self._hops, self._hops + len(mel), dtype=np.int64)
        self._hops += len(mel)
        moments, voices, *self._state = self._step(mel.reshape(-1, MEL_BANDS), hops, *self._state)
        return moments, voices
