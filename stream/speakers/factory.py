"""A stream's options to its trackers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...core.grouping import group, match
from ...models.interface import Verdict
from ...models.speaker.calibration import Calibration, shipped_calibration
from ...models.speaker.model import VOICEPRINT_WIDTH
from .change import find_change
from .clustering import OnlineClustering
from .enrolment import Enrolment
from .hindsight import Survey, known_roster
from .naming import Names
from .state import Speaker
from .tracker import Tracker


@dataclass
class TrackerFactory:
    """Each call gives a tracker with speakers of its own."""

    make_speaker: Callable[[], Speaker]
    count: int | None = None
    enrolments: Sequence[Enrolment] = ()
    survey: Survey | None = None
    hindsight: Survey | None = None
    calibration: Calibration = field(default_factory=shipped_calibration)
    _made: int = 0
    _named: dict[str, Speaker] = field(default_factory=dict)

    def __call__(self) -> Tracker:
        """The next channel's."""
        surveyed = self.hindsight.tracked[self._made :] if self.hindsight else []
        self._made += 1
        if surveyed and surveyed[0]:
            roster = known_roster(surveyed[0], self.calibration, self.make_speaker, self.count)
        else:
            roster = OnlineClustering(self.calibration, self.make_speaker, self.count)
        if self.survey:
            self.survey.tracked.append([])
        names = Names(roster, self.make_speaker, self.enrolments)
        return Tracker(roster, names, self.count == 1, self.survey.tracked[-1] if self.survey else None)

    def named(self, name: str) -> Speaker:
        """Someone whom the user names, and so needs no tracking. A profile of that name is their baseline."""
        if name not in self._named:
            speaker = self._named[name] = self.make_speaker()
            calm = [each.calm for each in self.enrolments if (each.name or "").casefold() == name.casefold()]
            speaker.calibrate(name, calm[0] if calm else [])
            if self.hindsight and not calm:
                speaker.learn_in_hindsight(self.hindsight.named.get(name, []))
        return self._named[name]

    def record_named(self, name: str, verdict: Verdict) -> None:
        """Take the verdict on one of their utterances."""
        if self.survey:
            self.survey.named.setdefault(name, []).append(verdict)


def warm_up_tracking() -> None:
    """Compile or load the trackers' kernels."""
    rows, calibration = np.ones((1, VOICEPRINT_WIDTH), np.float32), shipped_calibration()
    channels = np.ones(1, np.int64)
    match(rows, channels, rows[0], 1, calibration.coefficients)
    find_change(rows, rows, calibration.coefficients, 0.0, 0.0, 0.0)
    group(rows, channels, calibration.coefficients, 0.0, 1)
