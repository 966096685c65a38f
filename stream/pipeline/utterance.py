"""One utterance on its way through the graphs and the model."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.graph_stream import GraphStream
from ...core.measures import MEASURES
from ...core.timing import WINDOW_HOPS
from ...core.voice_statistics import VoiceStatistics
from ...models.backends.calls import Steps
from ...models.interface import Model, Prediction, SpeakerHistory, Verdict, mean_prediction, stranger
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


def shown_label(prediction: Prediction, model: Model) -> int | None:
    """The index of an utterance's label; None is `uncertain`."""
    shares = prediction.probabilities
    return int(shares.argmax()) if len(shares) and shares.max() >= model.uncertain_below else None


class UtteranceTotals:
    """What an `utterance` event reports: one conclusion, or the running mean of a segment's."""

    def __init__(self) -> None:
        self.prediction: Prediction | None = None
        self.embedding: Array | None = None
        self._measures: Array = np.zeros(len(MEASURES))
        self._statistics: VoiceStatistics | None = None
        self._weight = 0

    def add(self, conclusion: Conclusion, weight: int, features: HopFeatures | None) -> None:
        """Given the `features` that it rests on, also keep the voice's statistics and the embedding."""
        verdict, self._weight = conclusion.verdict, self._weight + weight
        share = weight / self._weight
        self._measures = self._measures + share * (conclusion.measures - self._measures)
        if self.prediction:
            self.prediction = mean_prediction([self.prediction, verdict.prediction], [1 - share, share])
        else:
            self.prediction = verdict.prediction
        if features:
            self._statistics = self._statistics or VoiceStatistics()
            self._statistics.add(features.samples, features.descriptors)
            if verdict.embedding is not None:
                before = 0 if self.embedding is None else self.embedding
                self.embedding = before + share * (verdict.embedding - before)

    def features(self) -> dict[str, float]:
        """The graph measures and any statistics, by name. Empty without speech."""
        measures = dict(zip(MEASURES, self._measures.round(7).tolist(), strict=True)) if self._weight else {}
        return measures | self._statistics.values() if self._statistics else measures
