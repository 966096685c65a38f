"""The speaker network, as the pipeline runs it."""

from pathlib import Path

import numpy as np

from ...core.acoustics import Frames
from ...core.arrays import Array
from ...core.voiceprint import EMBEDDING, hop_voiceprints
from ..backends.calls import Steps
from ..encoder import voices

WEIGHTS = Path(__file__).with_name("speaker.onnx")
STATE_SIZE, EMBEDDING_WIDTH = 7200, 192
VOICEPRINT_WIDTH = EMBEDDING + EMBEDDING_WIDTH


class SpeakerModel:
    """Weights without state, shared by every stream."""

    def __init__(self, device: str = "cpu") -> None:
        self.device = device

    def stream(self) -> "VoiceStream":
        """The state of one run of speech."""
        return VoiceStream()


class VoiceStream:
    """The encoder's voice head, in the speaker network's place."""

    def __init__(self) -> None:
        self._head = voices.SpeakerModel().stream()

    def push(self, frames: Frames) -> Steps[Array]:
        """A voiceprint for each hop."""
        rows = yield from self._head.push(frames)
        return hop_voiceprints(np.pad(rows, ((0, 0), (0, EMBEDDING_WIDTH + 1 - rows.shape[1]))), frames)
