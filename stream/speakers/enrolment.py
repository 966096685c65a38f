"""Calm speech to a baseline and a voiceprint."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.errors import TonegraphError
from ...core.mel import CONTEXT
from ...core.timing import HOP, RATE
from ...core.voiceprint import HOPS, utterance_voiceprint
from ...models.backends.calls import run
from ...models.runtime import LoadedModel
from ..pipeline.hop_features import FeatureExtractor
from ..pipeline.segmentation import find_speech
from ..pipeline.utterance import Conclusion, conclude_whole
from .state import Speaker

CALIBRATION_S = 10
MIN_BASELINE_S = 1
# Calm speech is heard in stretches as long as the utterances that the models learned from.
_STRETCH_HOPS = 12

SpeechTaker = Callable[[Array], None]


class Enrolment(NamedTuple):
    """A calm voice, as one model hears it."""

    name: str | None
    calm: list[Conclusion]
    voiceprint: Array


def speech_in(samples: Array) -> Array:
    """The speech of a 16 kHz recording, joined."""
    runs = [speech.hops[:, CONTEXT:].ravel() for speech in find_speech(samples)]
    return np.concatenate(runs) if runs else np.zeros(0, np.float32)


def enrol(networks: LoadedModel, name: str | None, samples: Array) -> Enrolment:
    """Hear a 16 kHz recording of calm speech."""
    calm, voiceprints = [], []
    for piece, all_hops in find_speech(samples):
        for index, hops in enumerate(np.array_split(all_hops, max(round(len(all_hops) / _STRETCH_HOPS), 1))):
            extractor = FeatureExtractor(networks.model.encoder, networks.speaker_model)
            features = run(extractor.push(hops, 0 if index else piece.lead))
            calm.append(run(conclude_whole(networks.model, features)))
            voiceprints.append(utterance_voiceprint(features.voices.sum(0)))
    if sum(voiceprint[HOPS] for voiceprint in voiceprints) * HOP < MIN_BASELINE_S * RATE:
        raise TonegraphError(
            f"the baseline {name} has too little speech: give about ten seconds of calm speech"
        )
    return Enrolment(name, calm, np.sum(voiceprints, 0))


class Calibration:
    """Collects utterances until one speaker has said ten seconds, and makes those that speaker's baseline."""

    def __init__(
        self, networks: LoadedModel, name: str | None, on_done: SpeechTaker, on_progress: SpeechTaker
    ) -> None:
        self._networks, self._name, self._on_done, self._on_progress = networks, name, on_done, on_progress
        self._speech: dict[Speaker, list[Array]] = {}
        self.done = False

    def __call__(self, speaker: Speaker, hops: Array) -> None:
        """Take a finished utterance."""
        if self.done:
            return
        utterances = self._speech.pop(speaker, [])
        # Only the latest few speakers are kept, so that a crowd cannot fill the memory.
        self._speech = dict(list(self._speech.items())[-3:]) | {speaker: [*utterances, hops.ravel()]}
        speech = np.concatenate(self._speech[speaker])
        if len(speech) >= CALIBRATION_S * RATE:
            self.done, self._speech = True, {}
            speaker.calibrate(self._name or speaker.name, enrol(self._networks, self._name, speech).calm)
            self._on_done(speech)
        else:
            self._on_progress(speech)
