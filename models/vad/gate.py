"""The speech gate: Silero VAD, from its makers' package."""

import functools
import importlib.util
from pathlib import Path

import numpy as np
import onnxruntime

from ...core.arrays import Array
from ...core.conditioning import levelled_chunks
from ...core.errors import TonegraphError
from ..backends.onnx_cpu import open_session


@functools.cache
def _session() -> onnxruntime.InferenceSession:
    # Importing the package would import torch.
    package = importlib.util.find_spec("silero_vad")
    if package is None or package.origin is None:
        raise TonegraphError("the speech gate is missing: run `pip install silero-vad`")
    return open_session((Path(package.origin).parent / "data" / "silero_vad_16k_sequence.onnx").read_bytes())


class SpeechGate:
    """The gate's state for one stream."""

    def __init__(self) -> None:
        self._session = _session()
        self._hidden = self._cell = np.zeros((1, 1, 128), np.float32)
        self._levels = np.array([0, np.finfo(np.float32).max], np.float64)

    def push(self, samples: Array) -> Array:
        """The probability of speech in each of n chunks, given CHUNK_CONTEXT + n × CHUNK samples."""
        feed = {"input": levelled_chunks(samples, self._levels), "h": self._hidden, "c": self._cell}
        probabilities, self._hidden, self._cell = self._session.run(None, feed)
        return probabilities
