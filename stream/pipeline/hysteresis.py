"""The label in updates: slow to change, so that it does not flicker."""

from ...core.timing import HOP

# A challenger must lead by this much, on two hops in a row.
_MARGIN = 0.1
# A label is kept a little below the confidence that it took to earn it.
_KEEP_SHARE = 0.8
# A new utterance's first hops say little: they neither earn nor unseat a label, unless they are sure.
_SETTLING_HOPS = 3
_SURE = 0.7
_FORGET_AFTER = 7 * HOP


class LabelHysteresis:
    """One speaker's displayed label, as an index; None is `uncertain`."""

    def __init__(self) -> None:
        self._shown: int | None = None
        self._challenger: int | None = None
        self._last_sample = 0

    def update(self, probabilities: list[float], threshold: float, sample: int, hops: int) -> int | None:
        """The label for the hop that ends at `sample`, `hops` into its utterance."""
        if sample - self._last_sample > _FORGET_AFTER:
            self._shown = self._challenger = None
        self._last_sample = sample
        confidence = max(probabilities)
        best = probabilities.index(confidence)
        if hops < _SETTLING_HOPS and confidence < _SURE:
            return self._shown
        wanted = best if confidence >= threshold else None
        if self._shown is None:
            if wanted is not None and (wanted == self._challenger or confidence >= threshold + _MARGIN):
                self._shown = wanted
        elif probabilities[self._shown] >= max(confidence - _MARGIN, threshold * _KEEP_SHARE):
            wanted = self._shown
        elif self._challenger != self._shown:
            self._shown = wanted
        self._challenger = wanted
        return self._shown
