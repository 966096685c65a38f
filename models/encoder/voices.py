"""The shipped encoder's voice head, which tells speakers apart."""

import functools

import numpy as np

from ...core.acoustics import PROSODY, Frames
from ...core.arrays import Array
from ..backends.calls import Steps
from ..bundle.format import Bundle
from .load import load_encoder
from .streaming import Version1Encoder, _Past

_LOUDNESS = PROSODY.index("loudness")
_SPEECH_DB = -25


class VoiceStream:
    """The state of one run of speech."""

    def __init__(self) -> None:
        self._past = _Past()

    def push(self, frames: Frames) -> Steps[Array]:
        """A voice vector for each hop."""
        yield from ()
        _, voices, *memory = _encoder()._step(frames.mel, self._past)
        self._past = _Past(self._past.hops + len(voices), None, memory)
        # Pauses say little of a voice.
        spoken = (frames.prosody[..., _LOUDNESS] > _SPEECH_DB).mean(1, np.float32)
        return voices * (np.float32(0.1) + spoken)[:, None]


class SpeakerModel:
    """Shared by every bundle."""

    stream = VoiceStream


@functools.cache
def _encoder() -> Version1Encoder:
    encoder = load_encoder(Bundle.load(), "cpu")
    assert isinstance(encoder, Version1Encoder)
    return encoder
