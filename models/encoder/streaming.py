"""A bundle's speech encoder, as the pipeline runs it."""

import numpy as np

from ...core.acoustics import PROSODY, Frames
from ...core.arrays import Array
from ...core.mel import MEL_BANDS
from ..backends.calls import Network, Steps, call
from .shape import EncoderShape

_LOUDNESS = PROSODY.index("loudness")
_SPEECH_DB = -25


class SpeechEncoder:
    """Weights without state, shared by every stream."""

    def __init__(self, shape: EncoderShape, network: Network) -> None:
        self.shape, self.network = shape, network
        self.silence = [np.zeros(size, np.float32) for size in shape.state_shapes]

    def stream(self) -> "EncoderStream":
        """The state of a run of speech that is about to begin."""
        return EncoderStream(self)

    def encode_whole(self, mel: Array) -> Steps[Array]:
        """Output moments for a whole utterance, if `shape.rehears`."""
        hops = np.arange(len(mel), dtype=np.int64)
        return (yield from call(self.network, mel.reshape(-1, MEL_BANDS), hops, *self.silence))[0]


class EncoderStream:
    """The encoder's state for one run of speech. Each frame is encoded once."""

    def __init__(self, encoder: SpeechEncoder) -> None:
        self._encoder, self._state, self._hops = encoder, encoder.silence, 0

    def push(self, mel: Array) -> Steps[Array]:
        """Output moments, a row for each hop of mel (hops, frames, bands)."""
        return self._output(0, mel)

    def _output(self, which: int, mel: Array) -> Steps[Array]:
        rows = []
        # Given several hops, an encoder that rehears would let each see the later ones.
        for part in mel[:, None] if self._encoder.shape.rehears else [mel]:
            hops = np.arange(self._hops, self._hops + len(part), dtype=np.int64)
            outputs = yield from call(self._encoder.network, part.reshape(-1, MEL_BANDS), hops, *self._state)
            self._state, self._hops = list(outputs[2:]), self._hops + len(part)
            rows.append(outputs[which])
        return np.concatenate(rows)


class EncoderVoices:
    """An encoder whose voice head tells speakers apart."""

    def __init__(self, encoder: SpeechEncoder) -> None:
        self._encoder = encoder

    def stream(self) -> "_VoiceStream":
        """The state of a run of speech that is about to begin."""
        return _VoiceStream(self._encoder)


class _VoiceStream:
    def __init__(self, encoder: SpeechEncoder) -> None:
        self._stream = EncoderStream(encoder)

    def push(self, frames: Frames) -> Steps[Array]:
        voices = yield from self._stream._output(1, frames.mel)
        # Pauses say little of a voice.
        spoken = (frames.prosody[..., _LOUDNESS] > _SPEECH_DB).mean(1, np.float32)
        return voices * (np.float32(0.1) + spoken)[:, None]
