"""The user's own segments, in place of the monitor's turns: one utterance for each, and no updates."""

import math
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.errors import TonegraphError
from ...core.segmenter import MAX_HOPS
from ...core.timing import HOP, RATE
from ...models.backends.calls import Steps, together
from ...models.interface import Prediction
from ...models.runtime import LoadedModel
from ..options import StreamOptions
from ..segments.segment import Segment
from ..speakers.factory import TrackerFactory
from ..speakers.state import Speaker
from ..speakers.tracker import Attribution
from .hop_features import FeatureExtractor, HopFeatures
from .intake import Intake
from .pending import Ending, PendingEstimate
from .segmentation import ChannelSpeech, Speech, SpeechSegmenter, joined
from .utterance import UtteranceTotals, conclude_whole, shown_label

# The gate listens for this long before a segment, to learn the level. Models hear none of it.
WARM_UP = 2 * HOP
# The user says that someone speaks here, and it may be one word: 96 ms of sure speech will do.
SEGMENT_MIN_CHUNKS = 3
# Segments that share network calls. Any number may overlap, and each needs megabytes while it is worked on.
_AT_ONCE = 16


class _OpenSegment:
    """A segment's runs of speech, found as if it were a recording of its own."""

    def __init__(self, index: int, segment: Segment, start_s: float, column: int | None, device: str) -> None:
        self.index, self.segment, self.column, self._device = index, segment, column, device
        self.start, self.end = (round((time - start_s) * RATE) for time in (segment.start, segment.end))
        self.origin = self.start - WARM_UP
        self.attribution: Attribution | None = None
        self.estimate: PendingEstimate | None = None
        self.totals, self.baseline = UtteranceTotals(), "none"
        self._segmenter: SpeechSegmenter | None = None
        self._open_runs: dict[int, Speech] = {}
        self._runs: list[tuple[int, Speech]] = []

    def push(self, frames: Array, position: int, ends: bool) -> Steps[list[_Batch]]:
        """Take frames that begin at `position`. If the audio `ends` after them, the next begins afresh."""
        first, stop = max(self.origin - position, 0), max(self.end - position, 0)
        own = frames[first:stop, slice(None) if self.column is None else slice(self.column, self.column + 1)]
        found: list[ChannelSpeech] = []
        if own.size:
            if self._segmenter is None:
                since_origin = position + first - self.origin
                self._segmenter = SpeechSegmenter(
                    own.shape[1], False, since_origin, WARM_UP, self._device, SEGMENT_MIN_CHUNKS
                )
            found = yield from self._segmenter.push(own)
        if self._segmenter and (ends or stop <= len(frames)):
            found += yield from self._segmenter.flush()
            self._segmenter = None
        closed = []
        for channel, _, speech in found:
            run = joined(self._open_runs.pop(channel, None), speech)
            if run.piece.end is None:
                self._open_runs[channel] = run
            else:
                closed.append((run.piece.closed_at, channel, run))
        batches = []
        for closed_at, channel, run in sorted(closed, key=lambda item: item[:2]):
            self._runs.append((channel, run))
            if sum(len(run.hops) for _, run in self._runs) >= MAX_HOPS:
                batches.append(self.take_batch(min(self.origin + closed_at, self.end), last=False))
        return batches

    def take_batch(self, at: int, *, last: bool) -> _Batch:
        """The waiting runs of the channel that has most speech: on the others, someone else is talking."""
        runs, self._runs = self._runs, []
        hops = Counter(channel for channel, run in runs for _ in run.hops)
        return _Batch(
            at, self, [run for channel, run in runs if channel == max(hops, key=hops.__getitem__)], last
        )


class _Batch(NamedTuple):
    at: int
    owner: _OpenSegment
    runs: list[Speech]
    last: bool


class UserSegments:
    """Stands in for `Channels`. A long segment is judged run by run, and gets their mean."""

    def __init__(
        self, networks: LoadedModel, speakers: TrackerFactory, intake: Intake, options: StreamOptions
    ) -> None:
        segments = list(options.segments or ())
        if not all(isinstance(segment, Segment) for segment in segments):
            raise TonegraphError(
                "segments must be a list of Segment: read_segments(path) makes one from a file"
            )
        segments = [replace(s, speaker=_as_text(s.speaker), text=_as_text(s.text)) for s in segments]
        self._networks, self._speakers, self._options = networks, speakers, options
        self._tracker, self._position, self._channels = speakers(), 0, intake.channels
        self._on_utterance: Callable[[Speaker, Array], None] | None = None
        self._unknown = speakers.make_speaker()
        self._unknown.id = "unknown"
        self._open: list[_OpenSegment] = []
        # Results keep the order of their starts, so one that lies within a longer segment waits for it.
        self._unreported: deque[_OpenSegment] = deque()
        self._columns = {segment.channel: _column(segment, intake) for segment in segments}
        self._waiting = deque(sorted(enumerate(segments), key=lambda item: item[1].start))

    @property
    def due(self) -> int:
        """The next hop's end: results wait no longer than that."""
        return (self._position // HOP + 1) * HOP

    def on_utterance(self, callback: Callable[[Speaker, Array], None] | None) -> None:
        """Have `callback` told each finished run's speaker and hops."""
        self._on_utterance = callback

    def push(self, frames: Array) -> Steps[list[PendingEstimate]]:
        """Take (frames, channels) at 16 kHz. Another number of channels ends the open runs."""
        estimates = [] if frames.shape[1] == self._channels else (yield from self.interrupt(self._position))
        self._channels = frames.shape[1]
        return estimates + (yield from self._advance(frames, self._position + len(frames), ends=False))

    def interrupt(self, resume_at: int) -> Steps[list[PendingEstimate]]:
        """The next audio starts at sample `resume_at`, and is not joined to this."""
        return self._advance(np.zeros((0, 1), np.float32), resume_at, ends=True)

    def finish(self) -> Steps[list[PendingEstimate]]:
        """End the segments that have begun. Those that the audio never reached get no result."""
        estimates = yield from self.interrupt(self._position)
        begun = [s.take_batch(self._position, last=True) for s in self._open if s.start <= self._position]
        return estimates + (yield from self._analyse(begun))

    def _advance(self, frames: Array, until: int, *, ends: bool) -> Steps[list[PendingEstimate]]:
        position, start_s, self._position = self._position, self._options.start_s, until
        while self._waiting and (self._waiting[0][1].start - start_s) * RATE - WARM_UP <= until:
            index, segment = self._waiting.popleft()
            column, device = self._columns[segment.channel], self._networks.model.device
            self._open.append(_OpenSegment(index, segment, start_s, column, device))
            self._unreported.append(self._open[-1])
        batches = []
        for first in range(0, len(self._open), _AT_ONCE):
            pushes = (segment.push(frames, position, ends) for segment in self._open[first:][:_AT_ONCE])
            batches += [batch for own in (yield from together(pushes)) for batch in own]
        batches += [s.take_batch(max(s.end, 0), last=True) for s in self._open if s.end <= until]
        self._open = [segment for segment in self._open if segment.end > until]
        return (yield from self._analyse(sorted(batches, key=lambda batch: (batch.at, batch.owner.index))))

    def _analyse(self, batches: list[_Batch]) -> Steps[list[PendingEstimate]]:
        estimates = []
        for first in range(0, len(batches), _AT_ONCE):
            estimates += yield from self._conclude(batches[first : first + _AT_ONCE])
        return estimates

    def _conclude(self, batches: list[_Batch]) -> Steps[list[PendingEstimate]]:
        model, estimates = self._networks.model, []
        all_features = yield from together(
            together(self._extract(b.owner, run) for run in b.runs) for b in batches
        )
        for (at, owner, runs, last), features in zip(batches, all_features, strict=True):
            who = owner.attribution = owner.attribution or self._attribute(owner.segment, features)
            for (piece, _), own in zip(runs, features, strict=True):
                assert who and piece.end
                conclusion = yield from conclude_whole(model, own, who.speaker.history)
                owner.baseline = who.speaker.adaptation.baseline
                owner.totals.add(conclusion, piece.end - piece.start, own if self._options.features else None)
                who.speaker.learn(conclusion)
                if owner.segment.speaker:
                    self._speakers.record_named(owner.segment.speaker, conclusion.verdict)
                elif own is features[0]:
                    self._tracker.record(conclusion.verdict)
                if self._on_utterance:
                    self._on_utterance(who.speaker, own.samples)
            if last:
                owner.estimate = self._estimate(at, owner)
                while self._unreported and (estimate := self._unreported[0].estimate):
                    estimates.append(replace(estimate, at=at))
                    self._unreported.popleft()
        return estimates

    def _extract(self, owner: _OpenSegment, run: Speech) -> Steps[HopFeatures]:
        model, tracked = self._networks.model, self._tracker.needs_voices and not owner.segment.speaker
        extractor = FeatureExtractor(model.encoder, self._networks.speaker_model if tracked else None)
        return extractor.push(run.hops, run.piece.lead if model.levels_pre_roll else 0)

    def _attribute(self, segment: Segment, features: Sequence[HopFeatures]) -> Attribution | None:
        if segment.speaker:
            speaker = self._speakers.named(segment.speaker)
            return Attribution(speaker, segment.speaker, speaker)
        for run in features:
            for voice in run.voices:
                self._tracker.hear(voice)
        return self._tracker.settle() if features else None

    def _estimate(self, at: int, owner: _OpenSegment) -> PendingEstimate:
        speaker, name, _ = owner.attribution or (self._unknown, None, None)
        prediction = owner.totals.prediction or Prediction(np.zeros(0), np.zeros(0))
        motif = speaker.motif_summary() if owner.totals.prediction else None
        ending = Ending(owner.totals.features(), owner.totals.embedding, motif, owner.segment, owner.index)
        label = shown_label(prediction, self._networks.model)
        channel = self._options.channel or (None if owner.column is None else owner.column + 1)
        return PendingEstimate(
            at, owner.start, owner.end, 0, channel, speaker, name, owner.baseline, prediction, label, ending
        )


def _as_text(value: object) -> str | None:
    """A data frame gives speakers as numbers, and an empty cell as NaN."""
    return None if value is None or (isinstance(value, float) and math.isnan(value)) else str(value)


def _column(segment: Segment, intake: Intake) -> int | None:
    """A mixed-down recording has no channels to choose from, and `--channel` overrides the segments'."""
    if segment.channel is None or intake.channels == 1 or intake.channel:
        return None
    if not 1 <= segment.channel <= intake.channels:
        raise TonegraphError(
            f"a segment is on channel {segment.channel}, but the input has {intake.channels}, counted from 1"
        )
    return segment.channel - 1
