"""Running a classifier of whole clips on a stream."""

from collections.abc import Callable

import numpy as np

from ....core.arrays import Array
from ....core.timing import HOP, WINDOW_HOPS
from ...interface import Prediction

Classify = Callable[[Array], Prediction]


class WholeClipListener:
    """An update classifies the last 4 s, and the final prediction the whole utterance."""

    def __init__(self, classify: Classify) -> None:
        self._classify = classify
        self._hops: list[Array] = []
        self._latest: Prediction | None = None

    def hear(self, hop: Array) -> Prediction:
        """Take the next 200 ms at 16 kHz."""
        self._hops.append(np.array(hop, np.float32))
        self._latest = self._classify(np.concatenate(self._hops[-WINDOW_HOPS:]))
        return self._latest

    def finish(self) -> Prediction:
        """The prediction for the whole utterance."""
        if self._latest is not None and len(self._hops) <= WINDOW_HOPS:
            return self._latest
        return self._classify(np.concatenate(self._hops or [np.zeros(HOP, np.float32)]))


def classification(name: str, probabilities: Array) -> Prediction:
    """The prediction of a lone classifier."""
    return Prediction(probabilities, np.zeros(0), {name: probabilities})
