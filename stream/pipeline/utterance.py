"""One utterance on its way through the graphs and the model."""

from typing import NamedTuple

from ...core.arrays import Array
from ...core.graph_stream import GraphStream
from ...core.measures import MEASURES
from ...core.timing import WINDOW_HOPS
from ...models.backends.calls import Steps
from ...models.interface import Model, Prediction, SpeakerHistory, Verdict, stranger
from .hop_features import HopFeatures


class Conclusion(NamedTuple):
    """The model's verdict on an utterance, and its 11 graph measures."""

    verdict: Verdict
    measures: Array


class OpenUtterance:
    """The state of one utterance, which begins at sample `start`."""

    def __init__(self, model: Model, start: int = 0) -> None:
        self.start = start
        # Each hop's place on the session's grid: those in a short pause are passed over.
        self.hop_numbers: list[int] = []
        self._graphs, self._model = GraphStream(), model.new_utterance()
        self._features: list[HopFeatures] = []
        self._measures: list[Array] = []

    @property
    def features(self) -> HopFeatures:
        """Those of every hop so far."""
        return HopFeatures.join(self._features)

    def push(
        self, features: HopFeatures, numbers: list[int], speakers: list[SpeakerHistory]
    ) -> Steps[list[Prediction]]:
        """A prediction for each of the next hops, given who seems to be speaking in it."""
        hops = features.with_graphs(self._graphs)
        self._features.append(features)
        self.hop_numbers += numbers
        self._measures.extend(hops.graphs[:, : len(MEASURES)])
        return self._model.push(hops, speakers)

    def conclude(self, speaker: SpeakerHistory, hops: int | None = None) -> Steps[Conclusion]:
        """Sum up what proved to be `speaker`'s utterance: all of it, or only its first `hops`."""
        count = hops or len(self._measures)
        measures = self._graphs.measures() if not hops and count > WINDOW_HOPS else self._measures[count - 1]
        return Conclusion((yield from self._model.conclude(speaker, count)), measures)


def conclude_whole(
    model: Model, features: HopFeatures, speaker: SpeakerHistory | None = None
) -> Steps[Conclusion]:
    """The conclusion for an utterance that is over, by default as a stranger's."""
    utterance, speaker, hops = OpenUtterance(model), speaker or stranger(model), len(features.samples)
    yield from utterance.push(features, list(range(hops)), [speaker] * hops)
    return (yield from utterance.conclude(speaker))
