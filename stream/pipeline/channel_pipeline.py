"""The causal pipeline of one channel: speech → features → speaker → models → findings."""

from collections.abc import Callable

from ...core.arrays import Array
from ...core.timing import HOP
from ...models.interface import Prediction
from ...models.runtime import LoadedModel
from ..speakers.state import Speaker
from ..speakers.tracker import Tracker
from .hop_features import FeatureExtractor, HopFeatures
from .pending import Ending, PendingEstimate
from .segmentation import Speech, SpeechSegmenter
from .utterance import OpenUtterance


class ChannelPipeline:
    """Hops are heard in batches as large as the input allows; no result depends on where a batch ends."""

    def __init__(self, engine: LoadedModel, tracker: Tracker, number: int | None, position: int) -> None:
        self._engine, self._tracker, self._number = engine, tracker, number
        self._finder = SpeechSegmenter(position)
        self._describer: FeatureExtractor | None = None
        self._hearing: OpenUtterance | None = None
        self._recent: list[HopFeatures] = []
        self._hop_numbers: list[int] = []
        self._start = self._heard_until = 0
        # Told each finished utterance's speaker and hops, while someone is calibrating.
        self.eavesdropper: Callable[[Speaker, Array], None] | None = None

    def push(self, samples: Array) -> list[PendingEstimate]:
        """Take 16 kHz samples."""
        return [finding for speech in self._finder.push(samples) for finding in self._take(speech)]

    def interrupt(self, resume_at: int) -> list[PendingEstimate]:
        """End what is open. The next audio starts at sample `resume_at`, and is not joined to this."""
        findings = [finding for speech in self._finder.flush() for finding in self._take(speech)]
        self._finder = SpeechSegmenter(resume_at, self._heard_until)
        return findings

    def _take(self, speech: Speech) -> list[PendingEstimate]:
        piece, findings = speech.piece, []
        if self._describer is None:
            voice_encoder = self._engine.voice_encoder if self._tracker.needs_voices else None
            self._describer = FeatureExtractor(self._engine.encoder, voice_encoder)
            self._hearing, self._start = OpenUtterance(self._engine), piece.start
        if piece.hops:
            findings = self._hear(self._describer.push(speech.hops, piece.lead), piece.hops, piece.lead)
            self._heard_until = (piece.hops[-1] + 1) * HOP
        if piece.end is not None:
            findings.append(self._conclude(piece.closed_at, piece.end))
            self._describer = self._hearing = None
            self._recent, self._hop_numbers = [], []
        return findings

    def _hear(self, hops: HopFeatures, numbers: list[int], lead: int) -> list[PendingEstimate]:
        findings: list[PendingEstimate] = []
        speakers: list[Speaker] = []
        first = 0
        for index, voice in enumerate(hops.voices):
            earlier_hops = self._tracker.hear(voice)
            if earlier_hops is not None:
                findings += self._update(
                    hops.hops(first, index), numbers[first:index], speakers, lead - first
                )
                findings.append(self._change_speaker(earlier_hops, (numbers[index] + 1) * HOP))
                first, speakers = index, []
            speakers.append(self._tracker.guess())
        rest = hops.hops(first) if first else hops
        return findings + self._update(rest, numbers[first:], speakers, lead - first)

    def _update(
        self, hops: HopFeatures, numbers: list[int], speakers: list[Speaker], lead: int
    ) -> list[PendingEstimate]:
        if not numbers:
            return []
        assert self._hearing
        predictions = self._hearing.hear(hops, speakers)
        self._recent.append(hops)
        findings = []
        for index, (number, speaker, prediction) in enumerate(
            zip(numbers, speakers, predictions, strict=True)
        ):
            self._hop_numbers.append(number)
            if index < lead:
                continue
            end, shares = (number + 1) * HOP, prediction.probabilities.tolist()
            threshold, heard = self._engine.uncertain_below, len(self._hop_numbers)
            label = speaker.steady.update(shares, threshold, end, heard) if shares else None
            findings.append(self._finding(end, end - HOP, end, speaker, prediction, label))
        return findings

    def _change_speaker(self, earlier_hops: int, at: int) -> PendingEstimate:
        boundary = self._hop_numbers[earlier_hops] * HOP
        finding = self._conclude(at, boundary, earlier_hops)
        later = HopFeatures.join(self._recent).hops(earlier_hops)
        self._hearing, self._start = OpenUtterance(self._engine), boundary
        self._hearing.hear(later, [self._tracker.guess()] * len(later.samples))
        self._recent, self._hop_numbers = [later], self._hop_numbers[earlier_hops:]
        return finding

    def _conclude(self, at: int, end: int, hops: int | None = None) -> PendingEstimate:
        assert self._hearing
        speaker = self._tracker.settle(hops)
        prediction, measures, summary, count = self._hearing.conclude(speaker, hops)
        shares = prediction.probabilities
        sure = len(shares) and shares.max() >= self._engine.uncertain_below
        finding = self._finding(
            at, self._start, end, speaker, prediction, int(shares.argmax()) if sure else None
        )
        speaker.remember(measures, summary, shares, count)
        moments = speaker.motif.moments()
        finding.ending = Ending(measures, moments, speaker.motif.count, speaker.baseline_distance(moments))
        if self.eavesdropper:
            self.eavesdropper(speaker, HopFeatures.join(self._recent).samples[:count])
        return finding

    def _finding(
        self, at: int, start: int, end: int, speaker: Speaker, prediction: Prediction, label: int | None
    ) -> PendingEstimate:
        return PendingEstimate(
            at, start, end, self._number, speaker, speaker.name, speaker.baseline_kind, prediction, label
        )
