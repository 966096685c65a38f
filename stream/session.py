"""One recording or call on its way through the monitor."""

import math
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import TonegraphError
from ..core.timing import RATE
from ..models.backends.calls import Steps, run, together
from ..models.runtime import LoadedModel
from .events import Event, Status
from .pipeline.alerts import AlertWatcher
from .pipeline.channel_pipeline import ChannelPipeline
from .pipeline.event_builder import EventBuilder
from .pipeline.input_level import InputLevel
from .pipeline.intake import Intake, Samples
from .pipeline.pending import PendingEstimate, PendingStatus
from .speakers.enrolment import Calibration, SpeechTaker
from .speakers.tracker import Tracker

# A long block is taken in slices, so that working memory does not grow with it.
_SLICE_S = 12


class Stream:
    """Made by `Monitor.stream`. It belongs to one thread at a time, and opens no thread, socket or file."""

    def __init__(
        self,
        networks: LoadedModel,
        intake: Intake,
        builder: EventBuilder,
        make_tracker: Callable[[], Tracker],
        alerts: AlertWatcher,
        introduction: dict[str, Any],
        constants: dict[str, Any],
    ) -> None:
        self._networks, self._intake, self._builder = networks, intake, builder
        self._make_tracker, self._alerts = make_tracker, alerts
        self._introduction, self._constants = introduction, constants
        self._channels: list[ChannelPipeline] = []
        self._level = InputLevel()
        self._state = "listening"
        self._message: str | None = None
        # The session's clock: samples analysed or skipped, and input frames since it was last set.
        self._position = self._format_start = self._frames = self._dropped = 0
        self._add_channels()

    @property
    def time(self) -> float:
        """Seconds into the recording, gaps included."""
        return self._builder.seconds(self._pushed)

    def push(self, samples: Samples) -> list[Event]:
        """Take (frames,) or (frames, channels) floats in -1..1, int16 or int32; or encoded bytes.

        Raises TonegraphError for anything else, and after `flush`.
        """
        return run(self._push(samples))

    def skip(self, seconds: float) -> list[Event]:
        """Account for lost audio: the open utterance ends, and times stay true."""
        if not (math.isfinite(seconds) and seconds >= 0):
            raise TonegraphError(f"cannot skip {seconds} seconds: give a duration of zero or more")
        lost = round(seconds * RATE)
        if not lost:
            return []
        events = run(self._interrupt(lost))
        self._dropped += lost
        return [*events, self._status("gap", self._position, f"{seconds:.2f} s of audio were lost")]

    def flush(self) -> list[Event]:
        """End the stream: its last utterance, then `finished`. A second call returns nothing."""
        return run(self._flush())

    def end_utterance(self) -> list[Event]:
        """End the open utterance now, as when the device is lost."""
        return run(self._interrupt(0))

    def set_format(self, sample_rate: float, channels: int = 1) -> list[Event]:
        """Continue in another format, as when a device is reopened."""
        old = self._intake
        intake = Intake(sample_rate, channels, old.encoding, old.channel, old.split)
        events = run(self._interrupt(0))
        self._intake = intake
        self._add_channels()
        return events

    def status(self, state: str | None = None, message: str | None = None) -> Status:
        """A status event for now. A given `state` lasts, with its message, until the next change."""
        if state is not None:
            self._state, self._message = state, message
            self._level.restart()
        return self._status(self._state, self._pushed, message or self._message)

    def calibrate(
        self,
        name: str | None,
        on_done: SpeechTaker = lambda speech: None,
        on_progress: SpeechTaker = lambda speech: None,
    ) -> None:
        """Take the next ten seconds that one person says as their calm voice, and hand them to `on_done`.

        Until then, `on_progress` gets their speech so far after each utterance.
        """
        calibration = Calibration(self._networks, name, on_done, on_progress)
        for channel in self._channels:
            channel.on_utterance = calibration

    @property
    def _pushed(self) -> int:
        return self._format_start + round(self._frames * RATE / self._intake.rate)

    def _add_channels(self) -> None:
        while len(self._channels) < self._intake.outputs:
            number = len(self._channels) + 1 if self._intake.split else self._intake.channel
            self._channels.append(
                ChannelPipeline(self._networks, self._make_tracker(), number, self._position)
            )

    def _check_open(self) -> None:
        if self._state == "finished":
            raise TonegraphError("this stream was flushed: open another with Monitor.stream")

    def _introduce(self) -> list[Event]:
        return [self.status()] if self._introduction else []

    def _push(self, samples: Samples) -> Steps[list[Event]]:
        self._check_open()
        frames = self._intake.decode(samples)
        events = self._introduce()
        step = int(_SLICE_S * self._intake.rate)
        for start in range(0, len(frames), step):
            events += self._report(
                (yield from self._analyse(self._intake.convert(frames[start : start + step])))
            )
        self._frames += len(frames)
        return events

    def _flush(self) -> Steps[list[Event]]:
        if self._state == "finished":
            return []
        events = yield from self._interrupt(0)
        return events + self._alerts.push([self.status("finished")], self.time)

    def _analyse(self, frames: Array) -> Steps[list[PendingEstimate | PendingStatus]]:
        if not len(frames):
            return []
        found: list[PendingEstimate | PendingStatus] = list(self._level.push(frames, self._position))
        pushes = (
            self._channels[index].push(np.ascontiguousarray(frames[:, index]))
            for index in range(frames.shape[1])
        )
        for estimates in (yield from together(pushes)):
            found += estimates
        self._position += len(frames)
        return found

    def _interrupt(self, lost: int) -> Steps[list[Event]]:
        self._check_open()
        events = self._introduce()
        found = yield from self._analyse(self._intake.drain())
        self._position = self._format_start = self._position + lost
        self._frames = 0
        for estimates in (
            yield from together(channel.interrupt(self._position) for channel in self._channels)
        ):
            found += estimates
        return events + self._report(found)

    def _report(self, found: Sequence[PendingEstimate | PendingStatus]) -> list[Event]:
        events: list[Event] = []
        for item in sorted(found, key=attrgetter("at")):
            if isinstance(item, PendingEstimate):
                events += self._with_alerts(self._builder.report(item), item.at)
            else:
                self._state, self._message = item.state, item.message
                # The meter has moved on to the end of the block.
                status = self._status(item.state, item.at, item.message)
                status.level_db, status.clipping, status.clipped_s = item.level_db, False, item.clipped_s
                events += self._with_alerts([status], item.at)
        return events + self._with_alerts([], self._position)

    def _with_alerts(self, events: list[Event], sample: int) -> list[Event]:
        return self._alerts.push(events, self._builder.seconds(sample)) if self._alerts.rules else events

    def _status(self, state: str, sample: int, message: str | None) -> Status:
        introduction, self._introduction = self._introduction, {}
        return self._builder.status(
            state,
            sample,
            level_db=self._level.level_db,
            clipping=self._level.clipping,
            dropped_s=round(self._dropped / RATE, 4),
            message=message,
            **self._constants,
            **introduction,
        )


def push_many(
    streams: Sequence[Stream], blocks: Sequence[Samples | None]
) -> list[list[Event] | TonegraphError]:
    """See `Monitor.push_many`."""
    if len(streams) != len(blocks) or len(set(streams)) < len(streams):
        raise TonegraphError(
            f"got {len(set(streams))} streams and {len(blocks)} blocks: give each stream once, with one block"
        )
    return run(together(map(_events_or_error, streams, blocks)))


def _events_or_error(stream: Stream, block: Samples | None) -> Steps[list[Event] | TonegraphError]:
    try:
        return (yield from stream._flush() if block is None else stream._push(block))
    except TonegraphError as error:
        return error
