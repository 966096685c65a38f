"""The hops of a run of speech to everything that is computed once for each of them."""

from typing import NamedTuple

import numpy as np

from ...core.acoustics import PROSODY, AcousticStream
from ...core.arrays import Array
from ...core.mel import CONTEXT
from ...models.encoder.streaming import EncoderStream, SpeechEncoder

_LOUDNESS = PROSODY.index("loudness")
_SPEECH_DB = -25


class HopFeatures(NamedTuple):
    """Each field has a row per hop. `moments` and `voices` have no columns without their encoder."""

    samples: Array
    pitch: Array
    loudness: Array
    descriptors: Array
    mel: Array
    moments: Array
    voices: Array

    def hops(self, start: int, stop: int | None = None) -> "HopFeatures":
        """Some of the hops."""
        return HopFeatures(*(field[start:stop] for field in self))

    @staticmethod
    def join(parts: "list[HopFeatures]") -> "HopFeatures":
        """Consecutive parts as one."""
        return HopFeatures(*map(np.concatenate, zip(*parts, strict=True)))


class FeatureExtractor:
    """The state of one run. Voice vectors come from `encoder`, unless there is a `voice_encoder`."""

    def __init__(self, encoder: SpeechEncoder | None, voice_encoder: SpeechEncoder | None) -> None:
        self._acoustics = AcousticStream()
        self._encoder = EncoderStream(encoder) if encoder else None
        self._voice = EncoderStream(voice_encoder) if voice_encoder else None

    def push(self, hops: Array, lead: int) -> HopFeatures:
        """Describe (hops, CONTEXT + HOP) samples, of which the first `lead` are pre-roll."""
        frames = self._acoustics.push(hops, lead)
        nothing = np.zeros((len(hops), 0), np.float32)
        moments, voices = self._encoder.push(frames.mel) if self._encoder else (nothing, nothing)
        if self._voice:
            voices = self._voice.push(frames.mel)[1]
        # Pauses say little of a voice.
        voices = (
            voices
            * (np.float32(0.1) + (frames.prosody[..., _LOUDNESS] > _SPEECH_DB).mean(1, np.float32))[:, None]
        )
        descriptors = np.concatenate((frames.mfcc, frames.prosody), 2)
        samples = np.ascontiguousarray(hops[:, CONTEXT:])
        return HopFeatures(samples, frames.pitch, frames.loudness, descriptors, frames.mel, moments, voices)
