"""Running a classifier of whole clips on a stream."""

from collections.abc import Callable

import numpy as np

from ....core.arrays import Array
from ....core.timing import WINDOW_HOPS
from ...interface import Prediction, SpeakerHistory, Verdict
from ..hop_by_hop import PaperUtterance

Classify = Callable[[Array], Prediction]


class WholeClipUtterance(PaperUtterance):
    """An update classifies the last 4 s, and the verdict the whole utterance."""

    def __init__(self, classify: Classify) -> None:
        self._classify = classify
        self._hops: list[Array] = []
        self._predictions: list[Prediction] = []

    def predict(self, samples: Array, graphs: Array, speaker: SpeakerHistory) -> Prediction:
        """Take the next hop."""
        self._hops.append(samples)
        self._predictions.append(self._classify(np.concatenate(self._hops[-WINDOW_HOPS:])))
        return self._predictions[-1]

    def verdict(self, speaker: SpeakerHistory, hops: int) -> Verdict:
        """The result for the first `hops`."""
        if hops <= WINDOW_HOPS:
            return Verdict(self._predictions[hops - 1], hops)
        return Verdict(self._classify(np.concatenate(self._hops[:hops])), hops)


def classification(name: str, probabilities: Array) -> Prediction:
    """The prediction of a lone classifier."""
    return Prediction(probabilities, np.zeros(0), {name: probabilities})
