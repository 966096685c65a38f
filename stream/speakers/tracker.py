"""Who is speaking in the open utterance, and whether that changes within a run of speech."""

import math
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.segmenter import MAX_HOPS
from ...core.voiceprint import utterance_voiceprint
from ...models.interface import Verdict
from ...models.speaker.model import VOICEPRINT_WIDTH
from .change import SIDE_HOPS, find_change
from .hindsight import SurveyedUtterance
from .naming import Names
from .roster import ALL_CHANNELS, Roster
from .state import Speaker


class Attribution(NamedTuple):
    """Whose id some speech gets; their name, if it is surely theirs; and whose baseline judges it."""

    speaker: Speaker
    name: str | None
    judged_as: Speaker


class Tracker:
    """One channel's open utterance. With `alone`, one person says everything."""

    def __init__(
        self, roster: Roster, names: Names, alone: bool, survey: list[SurveyedUtterance] | None
    ) -> None:
        self._roster, self._names, self._alone, self._survey = roster, names, alone, survey
        self._newcomer: Speaker | None = None
        # Row n is the voiceprint of the open utterance's first n hops.
        self._sums = np.zeros((MAX_HOPS + 1, VOICEPRINT_WIDTH), np.float32)
        self.hops = 0
        # A bit mask of the channels on which this run of speech is loudest.
        self.channels = ALL_CHANNELS
        self._settled = self._sums[0].copy()

    @property
    def needs_voices(self) -> bool:
        """False when there is only ever one speaker, and nobody to recognise."""
        return not self._alone or bool(self._names)

    def sibling(self) -> Tracker:
        """A tracker for another channel, with the same speakers and names."""
        return Tracker(self._roster, self._names, self._alone, self._survey)

    def hear(self, voiceprint: Array) -> int | None:
        """Take the next hop. If the speaker has changed, say how many of the hops were the earlier one's."""
        self.hops += 1
        if self.hops == len(self._sums):
            self._sums = np.concatenate((self._sums, self._sums))
        np.add(self._sums[self.hops - 1], voiceprint if len(voiceprint) else 1, self._sums[self.hops])
        if self._alone or self.hops < 2 * SIDE_HOPS:
            return None
        calibration = self._roster.calibration
        thresholds = calibration.thresholds
        return (
            find_change(
                self._sums[: self.hops + 1],
                self._roster.voiceprints,
                calibration.coefficients,
                thresholds.change,
                thresholds.pause,
                thresholds.known_change,
            )
            or None
        )

    def guess(self) -> Attribution:
        """Who the open utterance seems to be."""
        roster, voiceprint = self._roster, self._sums[self.hops]
        scores = roster.scores(voiceprint, self.channels)
        self._newcomer = self._newcomer or roster.reserve(voiceprint, self.channels, scores)
        if self._newcomer and not (len(scores) and scores.max() > 0):
            speaker = self._newcomer
        else:
            speaker = roster.nearest(scores)
        if not speaker.calm and (expected := self._names.expected(voiceprint)):
            return Attribution(speaker, expected.name, expected)
        return self._attribution(speaker, voiceprint, roster.speakers, scores)

    def settle(self, hops: int | None = None) -> Attribution:
        """Give the open utterance, or its first `hops`, to a speaker for good. Any later hops stay open."""
        roster, hops = self._roster, hops or self.hops
        self._settled = utterance_voiceprint(self._sums[hops])
        self._sums[: self.hops - hops + 1] = self._sums[hops : self.hops + 1] - self._sums[hops]
        self.hops -= hops
        known, scores = roster.speakers, roster.scores(self._settled, self.channels)
        speaker = roster.add(self._settled, self.channels, self._newcomer)
        if speaker is self._newcomer:
            self._newcomer = None
        elif self._newcomer and not self.hops:
            roster.release(self._newcomer)
            self._newcomer = None
        self._names.update()
        return self._attribution(speaker, self._settled, known, scores)

    def record(self, verdict: Verdict) -> None:
        """Take the verdict on the utterance that was settled last."""
        if self._survey is not None:
            self._survey.append(SurveyedUtterance(self._settled, self.channels, verdict))

    def _attribution(
        self, speaker: Speaker, voiceprint: Array, known: list[Speaker], scores: Array
    ) -> Attribution:
        if speaker.name is None or self._alone:
            return Attribution(speaker, speaker.name, speaker)
        score = float(scores[known.index(speaker)]) if speaker in known else -math.inf
        return Attribution(speaker, self._names.name(speaker, voiceprint, score), speaker)
