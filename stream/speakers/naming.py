"""Which speaker each enrolled voice is. A name is given only when the match is sure."""

from collections.abc import Callable, Sequence

from ...core.arrays import Array
from ...core.voiceprint import same_voice
from .enrolment import Enrolment
from .roster import Roster
from .state import Speaker

# Someone who has a name keeps it until they fall this far below the threshold, or behind another. In nats.
_HOLDER_BONUS = 2.0


class Names:
    """Gives each enrolment's name and baseline to at most one of a roster's speakers."""

    def __init__(
        self, roster: Roster, make_speaker: Callable[[], Speaker], enrolments: Sequence[Enrolment]
    ) -> None:
        self._roster, self._enrolments = roster, enrolments
        self._holders: dict[Speaker, int] = {}
        self._stand_ins = [make_speaker() for _ in enrolments]
        for stand_in, enrolment in zip(self._stand_ins, enrolments, strict=True):
            stand_in.calibrate(enrolment.name, enrolment.calm)
        self.update()

    def __bool__(self) -> bool:
        return bool(self._enrolments)

    def update(self) -> None:
        """Match the enrolments to the speakers as they now sound, best matches first."""
        roster, matches = self._roster, []
        for speaker, voiceprint in zip(roster.speakers, roster.voiceprints, strict=True) if self else ():
            held = self._holders.get(speaker)
            if held is not None and speaker.calm is not self._enrolments[held].calm:
                # They have calibrated in this stream since, and what they asked for stands.
                del self._holders[speaker]
            if speaker in self._holders or not speaker.calm:
                for index, score in enumerate(self._scores(voiceprint)):
                    matches.append((score + _HOLDER_BONUS * (index == held), index, speaker))
        holders: dict[Speaker, int] = {}
        for score, index, speaker in sorted(matches, key=lambda match: -match[0]):
            free = speaker not in holders and index not in holders.values()
            if free and score >= roster.calibration.thresholds.name:
                holders[speaker] = index
        for speaker in self._holders.keys() - holders.keys():
            speaker.calibrate(None, [])
        for speaker, index in holders.items() - self._holders.items():
            speaker.calibrate(self._enrolments[index].name, self._enrolments[index].calm)
        self._holders = holders

    def expected(self, voiceprint: Array) -> Speaker | None:
        """A stand-in with the name and baseline of someone not yet heard, if this surely is their voice."""
        if len(self._holders) == len(self._enrolments):
            return None
        scores = self._scores(voiceprint)
        best = scores.index(max(scores))
        sure = scores[best] >= self._roster.calibration.thresholds.name and best not in self._holders.values()
        return self._stand_ins[best] if sure else None

    def name(self, speaker: Speaker, voiceprint: Array, score: float) -> str | None:
        """Their name, if this speech, which has `score` against their earlier speech, is surely theirs."""
        calibration = self._roster.calibration
        if speaker in self._holders:
            # Their earlier speech may hold a stranger's by mistake; their profile cannot.
            enrolled = self._enrolments[self._holders[speaker]].voiceprint
            score = same_voice(enrolled, voiceprint, calibration.coefficients)
        return speaker.name if score >= calibration.thresholds.sure else None

    def _scores(self, voiceprint: Array) -> list[float]:
        coefficients = self._roster.calibration.coefficients
        return [same_voice(each.voiceprint, voiceprint, coefficients) for each in self._enrolments]
