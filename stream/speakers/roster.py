"""The people that a stream knows, and which of them some speech is."""

from collections.abc import Sequence

import numpy as np

from ...core.arrays import Array
from ...core.grouping import match
from ...models.speaker.calibration import Calibration
from .state import Speaker

ALL_CHANNELS = -1


class Roster:
    """A fixed set of people. `voiceprints` and `channels`, those they last spoke on, follow `speakers`."""

    def __init__(self, calibration: Calibration, speakers: Sequence[Speaker], voiceprints: Array) -> None:
        self.calibration = calibration
        self.speakers, self.voiceprints = list(speakers), voiceprints
        self.channels = np.full(len(speakers), ALL_CHANNELS)
        self._previous: Speaker | None = None

    def scores(self, voiceprint: Array, channels: int) -> Array:
        """The log-likelihood ratio that it is each of the speakers."""
        scores: Array = match(
            self.voiceprints, self.channels, voiceprint, channels, self.calibration.coefficients
        )
        return scores

    def nearest(self, scores: Array) -> Speaker:
        """The likeliest of the speakers, given that people tend to go on talking."""
        best = int(scores.argmax())
        if self._previous in self.speakers:
            lead = scores[best] - scores[self.speakers.index(self._previous)]
            if lead < self.calibration.thresholds.continuity:
                return self._previous
        return self.speakers[best]

    def reserve(self, voiceprint: Array, channels: int, scores: Array) -> Speaker | None:
        """Someone new, for `add` or `release`, if this unfinished utterance is surely nobody known."""
        return None

    def release(self, newcomer: Speaker) -> None:
        """Take back someone who was reserved in error."""

    def add(self, voiceprint: Array, channels: int, newcomer: Speaker | None) -> Speaker:
        """Who said a finished utterance. If it is someone new, that is `newcomer`, if one was reserved."""
        self._previous = self.nearest(self.scores(voiceprint, channels))
        self.channels[self.speakers.index(self._previous)] = channels
        return self._previous
