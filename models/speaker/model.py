"""The speaker network, as the pipeline runs it."""

from pathlib import Path

import numpy as np

from ...core.acoustics import Frames
from ...core.arrays import Array
from ...core.mel import MEL_BANDS
from ...core.voiceprint import EMBEDDING, hop_voiceprints
from ..backends.calls import Network, Steps, call
from ..backends.devices import open_graph
from ..backends.stacking import stacked
from .shape import EMBEDDING_WIDTH, STATE_SIZE

WEIGHTS = Path(__file__).with_name("speaker.onnx")
VOICEPRINT_WIDTH = EMBEDDING + EMBEDDING_WIDTH


class SpeakerModel:
    """Weights without state, shared by every stream."""

    def __init__(self, device: str = "cpu") -> None:
        network = None
        if device != "cpu":
            from .network import SpeakerNetwork

            network = SpeakerNetwork()
        self._network = stacked(open_graph(WEIGHTS.read_bytes(), device, network))

    def stream(self) -> VoiceStream:
        """The state of one run of speech."""
        return VoiceStream(self._network)


class VoiceStream:
    """Each frame is read once."""

    def __init__(self, network: Network) -> None:
        self._network, self._state = network, np.zeros((1, STATE_SIZE), np.float32)

    def push(self, frames: Frames) -> Steps[Array]:
        """A voiceprint for each hop."""
        voices, self._state = yield from call(self._network, frames.mel.reshape(-1, MEL_BANDS), self._state)
        return hop_voiceprints(voices, frames)
