"""How a speaker's voice differs from the training speakers', apart from emotion."""

import numpy as np

from ..core.arrays import Array

# An utterance of this many hops is one whole observation.
_FULL_HOPS = 8
# The offset is half trusted after this many observations of calm speech, or of any speech.
_CALIBRATED_PRIOR = 0.7
_AUTO_PRIOR = 3.0
_MEMORY = 60


class Baseline:
    """An offset in standardised summaries, which the models subtract.

    Subtracting a speaker's running mean would turn someone who is angry throughout into someone neutral. So
    `auto` averages only what each utterance's predicted emotion leaves unexplained.
    """

    def __init__(self, label_means: Array, calm_mean: Array) -> None:
        self._label_means, self._calm_mean = label_means, calm_mean
        self._unexplained = np.zeros_like(calm_mean)
        self._observations = 0.0
        self.calibrated = False

    @property
    def trust(self) -> float:
        """From 0, for a stranger, towards 1."""
        return self._observations / (self._observations + (_CALIBRATED_PRIOR if self.calibrated else _AUTO_PRIOR))

    @property
    def offset(self) -> Array:
        """What to subtract from this speaker's summaries."""
        return self._unexplained * np.float32(self.trust)

    def observe(self, summary: Array, probabilities: Array, hops: int) -> None:
        """Learn from an utterance of unknown emotion. A calibrated baseline stays as it is."""
        if not self.calibrated:
            self._add(summary - probabilities.astype(np.float32) @ self._label_means, min(hops / _FULL_HOPS, 1))

    def calibrate(self, summary: Array, hops: int) -> None:
        """Learn from an utterance that is known to be calm."""
        if not self.calibrated:
            self.calibrated, self._observations = True, 0.0
        self._add(summary - self._calm_mean, hops / _FULL_HOPS)

    def _add(self, unexplained: Array, weight: float) -> None:
        self._observations = min(self._observations + weight, _MEMORY)
        share = np.float32(weight / self._observations)
        self._unexplained = self._unexplained + share * (unexplained - self._unexplained)
