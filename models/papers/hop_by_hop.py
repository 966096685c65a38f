"""What the papers' models share: each takes one hop at a time, and calls its own classifier."""

from abc import ABC, abstractmethod

from ...core.arrays import Array
from ..backends.calls import Steps
from ..interface import Adaptation, Hops, Prediction, SpeakerHistory, Verdict


class PaperModel:
    """The defaults of a `Model`: no encoder, no baseline, and never `uncertain`."""

    device = "cpu"
    encoder = None
    uncertain_below = 0.0
    levels_pre_roll = True

    def new_speaker(self, *, learns: bool) -> Adaptation:
        """The state of a stranger."""
        return Adaptation()


class PaperUtterance(ABC):
    """An `UtteranceModel` that shares no network call with other streams."""

    @abstractmethod
    def predict(self, samples: Array, graphs: Array, speaker: SpeakerHistory) -> Prediction:
        """Take the next hop's samples and graph features, and predict from the utterance so far."""

    @abstractmethod
    def verdict(self, speaker: SpeakerHistory, hops: int) -> Verdict:
        """The result for the first `hops`."""

    def push(self, hops: Hops, speakers: list[SpeakerHistory]) -> Steps[list[Prediction]]:
        """A prediction for each of the next hops."""
        yield from ()
        return list(map(self.predict, hops.samples, hops.graphs, speakers, strict=True))

    def conclude(self, speaker: SpeakerHistory, hops: int) -> Steps[Verdict]:
        """The result for the first `hops`."""
        yield from ()
        return self.verdict(speaker, hops)
