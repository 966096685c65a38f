"""A bundle's speech encoder, as the pipeline runs it."""

import numpy as np

from ...core.arrays import Array
from ...core.mel import MEL_BANDS
from ..backends.devices import Step
from .shape import EncoderShape


class SpeechEncoder:
    """Weights without state, shared by every stream."""

    def __init__(self, shape: EncoderShape, step: Step) -> None:
        self.shape, self.step = shape, step
        self.silence = [np.zeros(size, np.float32) for size in shape.state_shapes]

    def rehear(self, mel: Array) -> Array:
        """Output moments for a whole utterance, if `shape.rehears`."""
        return self.step(mel.reshape(-1, MEL_BANDS), np.arange(len(mel), dtype=np.int64), *self.silence)[0]


class EncoderStream:
    """The encoder's state for one run of speech. Each frame is encoded once."""

    def __init__(self, encoder: SpeechEncoder) -> None:
        self._step, self._state, self._hops = encoder.step, encoder.silence, 0
        self._sees_ahead = encoder.shape.rehears

    def push(self, mel: Array) -> tuple[Array, Array]:
        """Output moments and voice vectors, a row for each hop of mel (hops, frames, bands)."""
        if self._sees_ahead and len(mel) > 1:
            moments, voices = zip(*(self.push(hop[None]) for hop in mel), strict=True)
            return np.concatenate(moments), np.concatenate(voices)
        hops = np.arange(self._hops, self._hops + len(mel), dtype=np.int64)
        self._hops += len(mel)
        outputs = self._step(mel.reshape(-1, MEL_BANDS), hops, *self._state)
        self._state = outputs[2:]
        return outputs[0], outputs[1]
