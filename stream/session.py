"""One recording or call on its way through the monitor."""

import math
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

from ..core.arrays import Array
from ..core.errors import TonegraphError
from ..core.timing import RATE
from ..models.backends.calls import Steps, run, together
from ..models.runtime import LoadedModel
from .events import Event, Status
from .pipeline.alerts import AlertWatcher
from .pipeline.channels import Channels
from .pipeline.event_builder import EventBuilder
from .pipeline.input_level import InputLevel
from .pipeline.intake import Intake, Samples
from .pipeline.pending import PendingEstimate, PendingStatus
from .pipeline.user_segments import UserSegments
from .speakers.enrolment import Calibration, SpeechTaker


class Stream:
    """Made by `Monitor.stream`. It belongs to one thread at a time, and opens no thread, socket or file."""

    def __init__(
        self,
        networks: LoadedModel,
        intake: Intake,
        builder: EventBuilder,
        channels: Channels | UserSegments,
        alerts: AlertWatcher,
        introduction: dict[str, Any],
        constants: dict[str, Any],
    ) -> None:
        self._networks, self._intake, self._builder = networks, intake, builder
        self._channels, self._alerts = channels, alerts
        self._introduction, self._constants = introduction, constants
        self._level = InputLevel()
        self._state = "listening"
        self._message: str | None = None
        # The session's clock in samples: those analysed or skipped, and where the intake's count began.
        self._position = self._intake_start = self._dropped = 0
        # The intake's count at which there may be events. Until then, a push only queues its samples.
        self._due = 0

    @property
    def time(self) -> float:
        """Seconds into the recording, gaps included."""
        return self._builder.seconds(self._pushed)

    @property
    def frames_wanted(self) -> int:
        """The fewest frames that could give events. Pushing fewer at a time gains nothing."""
        return max(self._due - self._intake.frames, 1)

    def push(self, samples: Samples) -> list[Event]:
        """Take (frames,) or (frames, channels) floats in -1..1, int16 or int32; or encoded bytes.

        Raises TonegraphError for anything else, and after `flush`.
        """
        return run(self._advance()) if self._add(samples) else []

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
        """End the open utterances now."""
        return run(self._interrupt(0))

    def lose_device(self, message: str) -> list[Event]:
        """End the open utterances and alerts now. The state is `device_lost` until `status` changes it."""
        return run(self._end("device_lost", message))

    def set_format(self, sample_rate: float, channels: int = 1) -> list[Event]:
        """Continue in another format, as when a device is reopened."""
        old = self._intake
        intake = Intake(sample_rate, channels, old.encoding, old.channel, old.split)
        events = run(self._interrupt(0))
        self._intake = intake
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
        self._channels.on_utterance(Calibration(self._networks, name, on_done, on_progress))

    @property
    def _pushed(self) -> int:
        return self._intake_start + round(self._intake.frames * RATE / self._intake.rate)

    def _check_open(self) -> None:
        if self._state == "finished":
            raise TonegraphError("this stream was flushed: open another with Monitor.stream")

    def _introduce(self) -> list[Event]:
        return [self._status(self._state, self._position, self._message)] if self._introduction else []

    def _add(self, samples: Samples) -> bool:
        """Queue the samples, and say whether it is time to analyse."""
        self._check_open()
        self._intake.add(samples)
        return self._intake.frames >= self._due

    def _advance(self) -> Steps[list[Event]]:
        events = self._introduce() + (yield from self._analyse(self._intake.take()))
        self._due = self._intake.frames_for(self._channels.due - self._intake_start)
        return events

    def _flush(self) -> Steps[list[Event]]:
        return [] if self._state == "finished" else (yield from self._end("finished", None))

    def _end(self, state: str, message: str | None) -> Steps[list[Event]]:
        events = yield from self._interrupt(0, last=state == "finished")
        return events + self._alerts.push([self.status(state, message)], self.time)

    def _analyse(self, slices: Iterable[Array]) -> Steps[list[Event]]:
        events: list[Event] = []
        for frames in filter(len, slices):
            notices = self._level.push(frames, self._position)
            self._position += len(frames)
            events += self._report([*notices, *(yield from self._channels.push(frames))])
        return events

    def _interrupt(self, lost: int, *, last: bool = False) -> Steps[list[Event]]:
        self._check_open()
        events = self._introduce() + (yield from self._analyse(self._intake.drain()))
        self._position = self._intake_start = self._position + lost
        self._due = 0
        ending = self._channels.finish() if last else self._channels.interrupt(self._position)
        return events + self._report((yield from ending))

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
            clipped_s=self._level.clipped_s,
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
    results: list[list[Event] | TonegraphError] = [[] for _ in streams]
    due = {}
    for index, (stream, block) in enumerate(zip(streams, blocks, strict=True)):
        try:
            if block is None or stream._add(block):
                due[index] = _events_or_error(stream._flush() if block is None else stream._advance())
        except TonegraphError as error:
            results[index] = error
    for index, result in zip(due, run(together(due.values())), strict=True):
        results[index] = result
    return results


def _events_or_error(steps: Steps[list[Event]]) -> Steps[list[Event] | TonegraphError]:
    try:
        return (yield from steps)
    except TonegraphError as error:
        return error
