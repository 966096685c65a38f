"""The speech gate: Silero VAD, from its makers' package."""

import functools
import importlib.util
from pathlib import Path

import numpy as np

from ...core.arrays import Array
from ...core.conditioning import levelled_chunks
from ...core.errors import TonegraphError
from ..backends.calls import Network, Steps, call
from ..backends.devices import open_graph


@functools.cache
def _network() -> Network:
    # Importing the package would import torch.
    package = importlib.util.find_spec("silero_vad")
    if package is None or package.origin is None:
        raise TonegraphError("the speech gate is missing: run `pip install silero-vad`")
    graph = open_graph((Path(package.origin).parent / "data" / "silero_vad_16k_sequence.onnx").read_bytes())
    return lambda calls: [graph(*inputs) for inputs in calls]


class SpeechGate:
    """The gate's state for one stream."""

    def __init__(self) -> None:
        self._hidden = self._cell = np.zeros((1, 1, 128), np.float32)
        self._levels = np.array([0, np.finfo(np.float32).max], np.float64)

    def push(self, samples: Array) -> Steps[Array]:
        """The probability of speech in each of n chunks, given CHUNK_CONTEXT + n × CHUNK samples."""
        chunks = levelled_chunks(samples, self._levels)
        probabilities, self._hidden, self._cell = yield from call(
            _network(), chunks, self._hidden, self._cell
        )
        return probabilities
