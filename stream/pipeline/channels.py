"""A stream's channels: one segmenter for all of them, and a pipeline for each."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ...core.arrays import Array
from ...core.crosstalk import channel_bit
from ...core.errors import TonegraphError
from ...core.segmenter import Piece
from ...core.timing import HOP
from ...models.backends.calls import Steps, together
from ...models.runtime import LoadedModel
from ..speakers.state import Speaker
from ..speakers.tracker import Tracker
from .channel_pipeline import ChannelPipeline, Estimates
from .hop_features import HopFeatures
from .intake import Intake
from .segmentation import ChannelSpeech, SpeechSegmenter


class _Work(NamedTuple):
    channel: int
    reach: int
    piece: Piece
    features: HopFeatures | None


class Channels:
    """Unless they are split, channels share their speakers. A channel's name goes to those who have none."""

    def __init__(
        self,
        networks: LoadedModel,
        make_tracker: Callable[[], Tracker],
        intake: Intake,
        names: Sequence[str],
        features: bool,
    ) -> None:
        if isinstance(names, str) or len(names) not in (0, intake.channels):
            raise TonegraphError(f"{names!r} is not one name for each of {intake.channels} channel(s)")
        self._networks, self._make_tracker, self._features = networks, make_tracker, features
        self._picked, self._split = intake.channel, intake.split
        self._names = dict(enumerate(map(str, names[intake.channel - 1 :] if intake.channel else names)))
        self._tracker = make_tracker()
        self._pipelines: list[ChannelPipeline] = []
        self._on_utterance: Callable[[Speaker, Array], None] | None = None
        self._analysed_until = 0
        self._restart(1 if intake.channel else intake.channels, 0)

    @property
    def due(self) -> int:
        """There can be no estimate before this sample."""
        return self._segmenter.due

    def on_utterance(self, callback: Callable[[Speaker, Array], None] | None) -> None:
        """Have `callback` told each finished utterance's speaker and hops."""
        self._on_utterance = callback
        for pipeline in self._pipelines:
            pipeline.on_utterance = callback

    def push(self, frames: Array) -> Steps[Estimates]:
        """Take (frames, channels) at 16 kHz. Another number of channels ends what is open."""
        estimates: Estimates = []
        if frames.shape[1] != self._segmenter.channels:
            estimates = yield from self.interrupt(self._segmenter.position, frames.shape[1])
        return estimates + (yield from self._analyse((yield from self._segmenter.push(frames))))

    def interrupt(self, resume_at: int, channels: int | None = None) -> Steps[Estimates]:
        """End what is open. The next audio starts at sample `resume_at`, and is not joined to this."""
        estimates = yield from self._analyse((yield from self._segmenter.flush()))
        self._restart(channels or self._segmenter.channels, resume_at)
        return estimates

    def finish(self) -> Steps[Estimates]:
        """End what is open, for good."""
        return (yield from self._analyse((yield from self._segmenter.flush())))

    def _restart(self, channels: int, position: int) -> None:
        device = self._networks.model.device
        self._segmenter = SpeechSegmenter(channels, self._split, position, self._analysed_until, device)
        for index in range(len(self._pipelines), channels):
            tracker = self._make_tracker() if index and self._split else self._tracker.sibling()
            name = self._names.get(index)
            self._pipelines.append(ChannelPipeline(self._networks, tracker, index, name, self._features))
        self.on_utterance(self._on_utterance)

    def _analyse(self, found: list[ChannelSpeech]) -> Steps[Estimates]:
        if not found:
            return []
        extractions = [self._pipelines[channel].extract(speech) for channel, _, speech in found]
        features = iter((yield from together(filter(None, extractions))))
        work = []
        for channel, reach, (piece, _) in found:
            work.append(_Work(channel, reach, piece, next(features) if piece.hops else None))
            if piece.hops:
                self._analysed_until = max(self._analysed_until, (piece.hops[-1] + 1) * HOP)
        if self._split:
            lanes = [
                [w for w in work if w.channel == channel] for channel in sorted({w.channel for w in work})
            ]
            return [e for estimates in (yield from together(map(self._track, lanes))) for e in estimates]
        one_channel = all(item.channel == work[0].channel for item in work)
        return (yield from self._track(work if one_channel else list(_in_time_order(work))))

    def _track(self, work: list[_Work]) -> Steps[Estimates]:
        estimates: Estimates = []
        for channel, reach, piece, features in work:
            alone = self._split or (self._segmenter.channels > 1 and reach == channel_bit(channel))
            number = self._picked or (channel + 1 if alone else None)
            estimates += yield from self._pipelines[channel].analyse(piece, features, reach, number)
        return estimates


def _in_time_order(work: list[_Work]) -> Iterator[_Work]:
    """Cut pieces where another channel's work falls due, so that block size never changes who is known."""
    steps = []
    for index, (channel, _, piece, _) in enumerate(work):
        # Lead hops are due with the one that confirmed their run; the step after the last hop is the end.
        times = [(max(hop, piece.hops[piece.lead]) + 1) * HOP for hop in piece.hops]
        times += [] if piece.end is None else [piece.closed_at]
        steps += [(at, channel, index, step) for step, at in enumerate(times)]
    for index, group in groupby(sorted(steps), lambda step: step[2]):
        channel, reach, piece, features = work[index]
        taken = [step for *_, step in group]
        first, stop = taken[0], taken[-1] + 1
        end = piece.end if stop > len(piece.hops) else None
        part = Piece(piece.start, piece.hops[first:stop], max(piece.lead - first, 0), end, piece.closed_at)
        yield _Work(channel, reach, part, features.hops(first, stop) if features and part.hops else None)
