"""One utterance on its way through the models."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.graph_stream import GraphStream
from ...core.measures import MEASURES
from ...core.timing import WINDOW_HOPS
from ...models.fusion.inputs import SpeakerContext
from ...models.fusion.model import FusionModel, FusionState
from ...models.interface import Prediction, UtteranceModel
from ...models.runtime import LoadedModel
from ..speakers.state import Speaker
from .hop_features import HopFeatures


class Conclusion(NamedTuple):
    """An utterance's prediction, its 11 measures, and its standardised summary if the model has one."""

    prediction: Prediction
    measures: Array
    summary: Array | None
    hops: int


class OpenUtterance:
    """The state of one utterance."""

    def __init__(self, engine: LoadedModel) -> None:
        self._engine = engine
        self._graphs = GraphStream()
        self._judge = FusionState(engine.fusion) if engine.fusion else None
        self._listener: UtteranceModel | None = None
        self._predictions: list[Prediction] = []
        self._measures: list[Array] = []
        self._summaries: list[Array] = []
        self._to_rehear: list[tuple[Array, Array, Array]] = []
        self._contexts: list[SpeakerContext] = []

    def hear(self, hops: HopFeatures, speakers: list[Speaker]) -> list[Prediction]:
        """A prediction for each of the next hops, given who seems to be speaking in it."""
        graphs = self._graphs.push(hops.samples, hops.pitch, hops.loudness)
        self._measures.extend(graphs[:, : len(MEASURES)])
        if self._judge:
            summaries = self._judge.summarise(graphs, hops.descriptors, hops.moments)
            self._summaries.extend(summaries)
            contexts = [speaker.context for speaker in speakers]
            self._contexts += contexts
            predictions = self._judge.predict(summaries, contexts)
            if self._engine.encoder and self._engine.encoder.shape.rehears:
                self._to_rehear += zip(graphs, hops.descriptors, hops.mel, strict=True)
        else:
            if self._listener is None:
                assert self._engine.waveform
                self._listener = self._engine.waveform.listen(speakers[-1].memory)
            predictions = [self._listener.hear(hop) for hop in hops.samples]
        self._predictions += predictions
        return predictions

    def conclude(self, speaker: Speaker, hops: int | None = None) -> Conclusion:
        """Sum up what proved to be `speaker`'s utterance: all of it, or only its first `hops`."""
        whole = hops is None
        hops = hops or len(self._predictions)
        span, model, encoder = concluding_hops(hops), self._engine.fusion, self._engine.encoder
        if self._listener and whole:
            prediction = self._listener.finish()
        elif model and encoder and self._to_rehear:
            graphs, descriptors, mel = map(np.array, zip(*self._to_rehear[:hops], strict=True))
            prediction = judge_whole(model, (graphs, descriptors, encoder.rehear(mel)), speaker.context)
        elif model and any(context is not speaker.context for context in self._contexts[:hops]):
            # Some updates rested on someone else's baseline and motif.
            prediction = _judge_summaries(model, np.array(self._summaries[:hops]), speaker.context)
        else:
            prediction = mean_prediction(self._predictions[span])
        measures = self._graphs.measures() if whole and hops > WINDOW_HOPS else self._measures[hops - 1]
        summary = _average(self._summaries[span], None) if self._summaries else None
        return Conclusion(prediction, measures, summary, hops)


def judge_whole(
    model: FusionModel, inputs: tuple[Array, Array, Array], context: SpeakerContext
) -> Prediction:
    """The result for an utterance's graph features, descriptors and encoder moments."""
    return _judge_summaries(model, FusionState(model).summarise(*inputs), context)


def _judge_summaries(model: FusionModel, summaries: Array, context: SpeakerContext) -> Prediction:
    hops = len(summaries)
    return mean_prediction(FusionState(model).predict(summaries, [context] * hops)[concluding_hops(hops)])


def concluding_hops(hops: int) -> slice:
    """The hops whose mean is an utterance's result: the last, or every one that has a full window."""
    return slice(min(hops, WINDOW_HOPS) - 1, hops)


def mean_prediction(predictions: list[Prediction], weights: list[float] | None = None) -> Prediction:
    """The average of several predictions."""
    models = predictions[0].by_model
    return Prediction(
        _average([prediction.probabilities for prediction in predictions], weights),
        _average([prediction.dimensions for prediction in predictions], weights),
        {name: _average([p.by_model[name] for p in predictions], weights) for name in models},
    )


def _average(rows: list[Array], weights: list[float] | None) -> Array:
    if len(rows) == 1:
        return rows[0]
    shares = np.array(weights or [1.0] * len(rows), rows[0].dtype)
    return shares / shares.sum() @ np.array(rows)
