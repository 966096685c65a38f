"""How a speaker's voice differs from the training speakers', apart from emotion."""

import numpy as np

from ...core.arrays import Array
from ..interface import Adaptation, Verdict

# An utterance of this many hops is one whole observation.
_FULL_HOPS = 8
# The offset is half trusted after this many observations of calm speech, or of any speech.
_CALIBRATED_PRIOR = 0.4
_AUTO_PRIOR = 2.0
_MEMORY = 60
# Probabilities are raised to this power: a hedged verdict would leave part of the mood unexplained.
_SHARPNESS = 2.0
# The spread of a speaker's predicted moods, in units of the labels' own, from one mood to many.
_STEADY, _VARIED = 0.22, 0.55
# How far the offset is trusted in one mood, where a voice cannot be told from its mood.
_STEADY_TRUST = 0.25
# In many moods, this much of a lean towards some of them is put down to the voice.
_LEAN_SHARE = 0.4


class Baseline:
    """An offset in standardised summaries, which the models subtract.

    Subtracting a speaker's running mean would turn someone who is angry throughout into someone neutral. So
    `auto` averages what each utterance's predicted emotion leaves unexplained, and relies on that only once
    the voice has varied.
    """

    def __init__(self, label_means: Array, calm_mean: Array) -> None:
        self._label_means, self._calm_mean = label_means, calm_mean
        self._mean = np.zeros_like(calm_mean)
        self._observations = 0.0
        # The running mean of the probabilities' outer product, whose rows sum to their running mean.
        self._moods = np.zeros((len(label_means), len(label_means)))
        self.calibrated = False
        # From 0, for a stranger, towards 1; and what to subtract from this speaker's summaries.
        self.trust, self.offset = 0.0, self._mean

    def observe(self, summary: Array, probabilities: Array, hops: int) -> None:
        """Learn from an utterance of unknown emotion. A calibrated baseline stays as it is."""
        if self.calibrated:
            return
        mood = probabilities**_SHARPNESS / np.sum(probabilities**_SHARPNESS)
        self._moods += self._add(summary, min(hops / _FULL_HOPS, 1)) * (np.outer(mood, mood) - self._moods)
        usual, centred = self._moods.sum(1), self._label_means - self._label_means.mean(0)
        likeness = centred @ centred.T
        spread = np.sum((self._moods - np.outer(usual, usual)) * likeness) / likeness.diagonal().mean()
        varied = min(max((spread - _STEADY) / (_VARIED - _STEADY), 0), 1)
        usual += _LEAN_SHARE * varied * (1 / len(usual) - usual)
        reliance = _STEADY_TRUST + (1 - _STEADY_TRUST) * varied
        self._settle(usual.astype(np.float32) @ self._label_means, _AUTO_PRIOR, reliance)

    def calibrate(self, summary: Array, hops: int) -> None:
        """Learn from an utterance that is known to be calm."""
        if not self.calibrated:
            self.calibrated, self._observations = True, 0.0
        self._add(summary, hops / _FULL_HOPS)
        self._settle(self._calm_mean, _CALIBRATED_PRIOR, 1)

    def _add(self, summary: Array, weight: float) -> float:
        """Returns the new summary's share of the running mean."""
        self._observations = min(self._observations + weight, _MEMORY)
        share = weight / self._observations
        self._mean = self._mean + np.float32(share) * (summary - self._mean)
        return share

    def _settle(self, expected: Array, prior: float, reliance: float) -> None:
        self.trust = float(reliance * self._observations / (self._observations + prior))
        self.offset = (self._mean - expected) * np.float32(self.trust)


class OffsetAdaptation(Adaptation):
    """A speaker's `Baseline`, if the model `adapts`. Evidence is a summary and its probabilities."""

    def __init__(self, arrays: dict[str, Array], *, adapts: bool, learns: bool) -> None:
        self._baseline = Baseline(arrays["label_means"], arrays["calm_mean"]) if adapts else None
        self._learns = learns

    @property
    def offset(self) -> Array:
        """What to subtract from the speaker's summaries."""
        return self._baseline.offset if self._baseline else np.zeros((), np.float32)

    @property
    def baseline(self) -> str:
        """`none`, `auto` or `calibrated`."""
        if not (self._baseline and self._baseline.trust):
            return "none"
        return "calibrated" if self._baseline.calibrated else "auto"

    @property
    def settled(self) -> float:
        """How far the offset is trusted."""
        return self._baseline.trust if self._baseline else 0.0

    def learn(self, verdict: Verdict) -> None:
        """Take a finished utterance of unknown emotion."""
        if self._baseline and self._learns:
            summary, probabilities = verdict.evidence
            self._baseline.observe(summary, probabilities, verdict.hops)

    def learn_calm(self, verdict: Verdict) -> None:
        """Take an utterance that is known to be calm."""
        if self._baseline:
            self._baseline.calibrate(verdict.evidence[0], verdict.hops)
