"""The speech gate: how likely each 32 ms is to be speech."""

import functools
from pathlib import Path

import numpy as np

from ...core.arrays import Array
from ...core.conditioning import gate_spectra
from ..backends.calls import Network, Steps, call
from ..backends.devices import open_graph
from ..backends.stacking import stacked
from .shape import WIDTH

WEIGHTS = Path(__file__).with_name("gate.onnx")


class SpeechGate:
    """The gate's state for one channel."""

    def __init__(self, device: str = "cpu") -> None:
        self._network = _network(device)
        self._state = np.zeros((1, 2, WIDTH), np.float32)
        self._levels = np.array([0, np.finfo(np.float32).max], np.float64)

    def push(self, samples: Array) -> Steps[Array]:
        """The probability of speech in each of n chunks, given CHUNK_CONTEXT + n × CHUNK samples."""
        spectra = gate_spectra(samples, self._levels)
        probabilities, self._state = yield from call(self._network, spectra, self._state)
        return probabilities


@functools.cache
def _network(device: str) -> Network:
    if device == "cpu":
        return stacked(open_graph(WEIGHTS.read_bytes()))
    from .network import VoiceActivityNetwork

    return stacked(open_graph(WEIGHTS.read_bytes(), device, VoiceActivityNetwork()))
