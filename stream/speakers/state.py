"""All that a stream remembers of one person."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.motif import RollingMotif
from ...models.interface import Model, SpeakerHistory, Verdict
from ..pipeline.hysteresis import LabelHysteresis
from ..pipeline.utterance import Conclusion

# Without calibration, a speaker's first utterances are what their motif is compared with.
_REFERENCE_UTTERANCES = 3


class MotifSummary(NamedTuple):
    """What a `motif` event says of a speaker."""

    moments: Array
    utterances: int
    baseline_distance: float | None
    baseline_settled: float


class Speaker:
    """`id` is given when they first appear in an event. `learns` turns on the automatic baseline."""

    def __init__(self, model: Model, *, learns: bool) -> None:
        self.id: str | None = None
        self.name: str | None = None
        self.motif = RollingMotif()
        self.hysteresis = LabelHysteresis()
        self._model, self._learns = model, learns
        self._reference: list[Array]
        self.calibrate(None, [])

    def learn(self, conclusion: Conclusion) -> None:
        """Take a finished utterance."""
        self.motif.add(conclusion.measures)
        if len(self._reference) < _REFERENCE_UTTERANCES:
            self._reference = [*self._reference, conclusion.measures]
        self.adaptation.learn(conclusion.verdict)
        self._refresh_history()

    def calibrate(self, name: str | None, calm: list[Conclusion]) -> None:
        """Take a name, and a new baseline from calm utterances."""
        self.name, self.calm = name, calm
        self.adaptation = self._model.new_speaker(learns=self._learns)
        self._reference = [conclusion.measures for conclusion in calm]
        for conclusion in calm:
            self.adaptation.learn_calm(conclusion.verdict)
        self._refresh_history()

    def learn_in_hindsight(self, verdicts: list[Verdict]) -> None:
        """Take all that they are going to say."""
        self.adaptation.learn_in_hindsight(verdicts)
        self._refresh_history()

    def motif_summary(self) -> MotifSummary:
        """Their motif and baseline, as they stand."""
        moments, distance = self.history.motif.reshape(4, -1), self.adaptation.distance
        if distance is None and self.motif.count >= _REFERENCE_UTTERANCES and self._reference:
            # How far the motif's means are from the reference's, in the motif's own standard deviations.
            spread = moments[1] + 0.02 * np.abs(moments[0]) + 1e-9
            shifts = (moments[0] - np.mean(self._reference, 0)) / spread
            distance = float(np.sqrt(np.mean(np.minimum(shifts**2, 100))))
        return MotifSummary(moments, self.motif.count, distance, self.adaptation.settled)

    def _refresh_history(self) -> None:
        self.history = SpeakerHistory(self.adaptation, self.motif.moments().ravel(), self.motif.count)
