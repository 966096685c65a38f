"""The one path from the hops of a run of speech to their features, for serving, training and enrolment."""

from typing import NamedTuple

import numpy as np

from ...core.acoustics import AcousticStream
from ...core.arrays import Array
from ...core.graph_stream import GraphStream
from ...core.mel import CONTEXT
from ...models.backends.calls import Steps, together
from ...models.encoder.streaming import SpeechEncoder
from ...models.interface import Hops
from ...models.speaker.model import SpeakerModel


class HopFeatures(NamedTuple):
    """Each field has a row per hop. `moments` and `voices` have no columns without their network."""

    samples: Array
    pitch: Array
    loudness: Array
    descriptors: Array
    mel: Array
    moments: Array
    voices: Array

    def hops(self, start: int, stop: int | None = None) -> HopFeatures:
        """Some of the hops."""
        return HopFeatures(*(field[start:stop] for field in self))

    @staticmethod
    def join(parts: list[HopFeatures]) -> HopFeatures:
        """Consecutive parts as one."""
        return HopFeatures(*map(np.concatenate, zip(*parts, strict=True)))

    def with_graphs(self, graphs: GraphStream) -> Hops:
        """What models read. Graphs begin with the utterance, which a change of speaker may do in mid-run."""
        rows = graphs.push(self.samples, self.pitch, self.loudness)
        return Hops(self.samples, rows, self.descriptors, self.mel, self.moments)


class FeatureExtractor:
    """The state of one run."""

    def __init__(self, encoder: SpeechEncoder | None, speaker_model: SpeakerModel | None = None) -> None:
        self._acoustics = AcousticStream()
        self._encoder = encoder.stream() if encoder else None
        self._voices = speaker_model.stream() if speaker_model else None

    def push(self, hops: Array, lead: int = 0) -> Steps[HopFeatures]:
        """Describe (hops, CONTEXT + HOP) samples, of which the first `lead` are pre-roll."""
        frames = self._acoustics.push(hops, lead)
        moments, voices = yield from together(
            (
                self._encoder.push(frames.mel) if self._encoder else _no_columns(len(hops)),
                self._voices.push(frames) if self._voices else _no_columns(len(hops)),
            )
        )
        descriptors = np.concatenate((frames.mfcc, frames.prosody), 2)
        samples = np.ascontiguousarray(hops[:, CONTEXT:])
        return HopFeatures(samples, frames.pitch, frames.loudness, descriptors, frames.mel, moments, voices)


def _no_columns(rows: int) -> Steps[Array]:
    yield from ()
    return np.zeros((rows, 0), np.float32)
