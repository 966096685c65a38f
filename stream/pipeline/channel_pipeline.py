"""The causal pipeline of one channel: speech → features → speaker → model → estimates."""

from collections.abc import Callable

from ...core.arrays import Array
from ...core.segmenter import Piece
from ...core.timing import HOP
from ...models.backends.calls import Steps
from ...models.interface import Prediction
from ...models.runtime import LoadedModel
from ..speakers.state import Speaker
from ..speakers.tracker import Attribution, Tracker
from .hop_features import FeatureExtractor, HopFeatures
from .pending import Ending, PendingEstimate
from .segmentation import Speech
from .utterance import OpenUtterance, UtteranceTotals, shown_label

Estimates = list[PendingEstimate]


class ChannelPipeline:
    """Hops are taken in batches as large as the input allows; no result depends on where a batch ends."""

    def __init__(
        self, networks: LoadedModel, tracker: Tracker, index: int, name: str | None, features: bool
    ) -> None:
        self._model, self._tracker, self._index, self._name = networks.model, tracker, index, name
        self._wants_features = features
        self._speaker_model = networks.speaker_model if tracker.needs_voices else None
        self._extractor: FeatureExtractor | None = None
        self._utterance: OpenUtterance | None = None
        self._number: int | None = None
        # Told each finished utterance's speaker and hops, while someone is calibrating.
        self.on_utterance: Callable[[Speaker, Array], None] | None = None

    def extract(self, speech: Speech) -> Steps[HopFeatures] | None:
        """The work on a piece that needs no speaker, and so may share network calls with later pieces'."""
        piece, hops = speech
        extractor = self._extractor or FeatureExtractor(self._model.encoder, self._speaker_model)
        self._extractor = extractor if piece.end is None else None
        return extractor.push(hops, piece.lead if self._model.levels_pre_roll else 0) if piece.hops else None

    def analyse(
        self, piece: Piece, features: HopFeatures | None, reach: int, number: int | None
    ) -> Steps[Estimates]:
        """The rest. A run keeps its first piece's `reach`, and its `number` as the events' channel."""
        estimates: Estimates = []
        if features is not None:
            if self._utterance is None:
                self._utterance, self._number = OpenUtterance(self._model, piece.start), number
                self._tracker.channels = reach
            estimates += yield from self._track(features, piece)
        if piece.end is not None:
            estimates.append((yield from self._conclude(piece.closed_at, piece.end)))
            self._utterance = None
        return estimates

    def _track(self, features: HopFeatures, piece: Piece) -> Steps[Estimates]:
        estimates: Estimates = []
        speakers: list[Attribution] = []
        first, numbers = 0, piece.hops
        for index, voice in enumerate(features.voices):
            earlier_hops = self._tracker.hear(voice)
            if earlier_hops is not None:
                before = features.hops(first, index)
                estimates += yield from self._update(
                    before, numbers[first:index], speakers, piece.lead - first
                )
                estimates.append((yield from self._change_speaker(earlier_hops, (numbers[index] + 1) * HOP)))
                first, speakers = index, []
            speakers.append(self._tracker.guess())
        rest = features.hops(first) if first else features
        return estimates + (yield from self._update(rest, numbers[first:], speakers, piece.lead - first))

    def _update(
        self, features: HopFeatures, numbers: list[int], speakers: list[Attribution], lead: int
    ) -> Steps[Estimates]:
        if not numbers:
            return []
        assert self._utterance
        done, threshold = len(self._utterance.hop_numbers), self._model.uncertain_below
        histories = [who.judged_as.history for who in speakers]
        predictions = yield from self._utterance.push(features, numbers, histories)
        estimates = []
        for index in range(max(lead, 0), len(numbers)):
            end, who, prediction = (numbers[index] + 1) * HOP, speakers[index], predictions[index]
            shares = prediction.probabilities.tolist()
            label = (
                who.speaker.hysteresis.update(shares, threshold, end, done + index + 1) if shares else None
            )
            estimates.append(self._estimate(end, end - HOP, end, who, prediction, label))
        return estimates

    def _change_speaker(self, earlier_hops: int, at: int) -> Steps[PendingEstimate]:
        assert self._utterance
        later, numbers = (
            self._utterance.features.hops(earlier_hops),
            self._utterance.hop_numbers[earlier_hops:],
        )
        estimate = yield from self._conclude(at, numbers[0] * HOP, earlier_hops)
        self._utterance = OpenUtterance(self._model, numbers[0] * HOP)
        yield from self._utterance.push(
            later, numbers, [self._tracker.guess().judged_as.history] * len(numbers)
        )
        return estimate

    def _conclude(self, at: int, end: int, hops: int | None = None) -> Steps[PendingEstimate]:
        assert self._utterance
        who = self._tracker.settle(hops)
        speaker = who.speaker
        conclusion = yield from self._utterance.conclude(speaker.history, hops)
        prediction = conclusion.verdict.prediction
        label = shown_label(prediction, self._model)
        estimate = self._estimate(at, self._utterance.start, end, who, prediction, label)
        speaker.learn(conclusion)
        self._tracker.record(conclusion.verdict)
        totals = UtteranceTotals()
        totals.add(conclusion, 1, self._utterance.features.hops(0, hops) if self._wants_features else None)
        estimate.ending = Ending(totals.features(), totals.embedding, speaker.motif_summary())
        if self.on_utterance:
            self.on_utterance(speaker, self._utterance.features.samples[:hops])
        return estimate

    def _estimate(
        self, at: int, start: int, end: int, who: Attribution, prediction: Prediction, label: int | None
    ) -> PendingEstimate:
        baseline = who.judged_as.adaptation.baseline
        return PendingEstimate(
            at,
            start,
            end,
            self._index,
            self._number,
            who.speaker,
            who.name or self._name,
            baseline,
            prediction,
            label,
        )
