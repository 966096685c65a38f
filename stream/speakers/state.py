"""All that a stream remembers of one person."""

import numpy as np

from ...core.arrays import Array
from ...core.motif import RollingMotif
from ...models.fusion.inputs import SpeakerContext
from ...models.fusion.speaker_baseline import Baseline
from ...models.runtime import LoadedModel
from ..pipeline.hysteresis import LabelHysteresis
from .voiceprint import Voiceprint

# Without calibration, a speaker's first utterances are what their motif is compared with.
_REFERENCE_UTTERANCES = 3


class Speaker:
    """`id` is given when they first appear in an event. `learns` turns on the automatic baseline.

    `voiceprint` is that of their calm speech, if they were enrolled.
    """

    def __init__(self, engine: LoadedModel, *, learns: bool) -> None:
        self.id: str | None = None
        self.name: str | None = None
        self.voiceprint = Voiceprint()
        self.motif = RollingMotif()
        self.steady = LabelHysteresis()
        self.memory: dict[str, object] = {}
        self._engine, self._learns = engine, learns
        self.context = SpeakerContext(np.zeros(0), 0.0, np.zeros(0), 0)
        self._reference: list[Array] = []
        self.baseline: Baseline | None = None
        self._reset_baseline()
        self._refresh_context()

    @property
    def baseline_kind(self) -> str:
        """`none`, `auto` or `calibrated`: what the next estimate will rest on."""
        if self.baseline is None or not self.baseline.trust:
            return "none"
        return "calibrated" if self.baseline.calibrated else "auto"

    def remember(self, measures: Array, summary: Array | None, probabilities: Array, hops: int) -> None:
        """Learn from a finished utterance."""
        self.motif.add(measures)
        if len(self._reference) < _REFERENCE_UTTERANCES:
            self._reference = [*self._reference, measures]
        if self._learns and self.baseline and summary is not None:
            self.baseline.observe(summary, probabilities, hops)
        self._refresh_context()

    def calibrate(self, name: str | None, calm: list[tuple[Array, Array | None, int]]) -> None:
        """Take a name, and a baseline from the measures, summaries and lengths of calm utterances."""
        self.name = name
        self._reset_baseline()
        self._reference = [measures for measures, _, _ in calm]
        for _, summary, hops in calm:
            if self.baseline and summary is not None:
                self.baseline.calibrate(summary, hops)
        self._refresh_context()

    def take_identity(self, other: "Speaker") -> None:
        """Turn out to be the enrolled voice that `other` stood for, and leave `other` a stranger."""
        self.name, self.voiceprint = other.name, other.voiceprint
        self.baseline, self._reference = other.baseline, other._reference
        self._refresh_context()
        other.calibrate(None, [])

    def baseline_distance(self, moments: Array) -> float | None:
        """How far the motif's means are from the reference's, in the motif's own standard deviations."""
        if self.motif.count < _REFERENCE_UTTERANCES or not self._reference:
            return None
        shifts = (moments[0] - np.mean(self._reference, 0)) / (moments[1] + 0.02 * np.abs(moments[0]) + 1e-9)
        return float(np.sqrt(np.mean(np.minimum(shifts**2, 100))))

    def _reset_baseline(self) -> None:
        if (model := self._engine.fusion) and model.settings.adapts:
            self.baseline = Baseline(model.arrays["label_means"], model.arrays["calm_mean"])

    def _refresh_context(self) -> None:
        if model := self._engine.fusion:
            offset, trust = (
                (self.baseline.offset, self.baseline.trust) if self.baseline else model.stranger[:2]
            )
            self.context = SpeakerContext(offset, trust, self.motif.moments().ravel(), self.motif.count)
