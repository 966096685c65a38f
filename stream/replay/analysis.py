"""One recording's blocks through a stream, as steps that may run alone or beside other recordings'."""

import math
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, takewhile
from typing import TYPE_CHECKING, Any, NamedTuple

from ...core.errors import TonegraphError
from ...core.timing import HOP_S
from ..events import Event, Status
from ..segments.segment import Segment, check_fit
from .playback import Playback

if TYPE_CHECKING:
    from ...core.arrays import Array
    from ..monitor import Monitor
    from ..session import Stream
    from ..speakers.hindsight import Survey
    from .decoder import Decoder
    from .runner import ReplaySettings


class Push(NamedTuple):
    """A block for a stream, or None to flush it. Whoever runs a replay may batch several replays' pushes."""

    stream: Stream
    frames: Array | None
    seconds: float = 0.0


# Yields batches of events, and pushes, to each of which it is sent the events or thrown the error.
Steps = Generator[list[Event] | Push, Any]


class Audio(NamedTuple):
    """`blocks` are (frames, frames lost before them) from `start_s` on, and `again` gives them anew."""

    name: str
    rate: float
    start_s: float
    duration_s: float | None
    blocks: Iterator[tuple[Array, int]]
    again: Callable[[], Iterator[tuple[Array, int]]] | None
    decoder: Decoder | None = None


def run_alone(steps: Steps) -> Iterator[list[Event]]:
    """The batches of a replay that shares its pushes with no other."""
    with closing(steps):
        step = next(steps, None)
        while step is not None:
            if not isinstance(step, Push):
                yield step
                step = next(steps, None)
                continue
            try:
                events = step.stream.flush() if step.frames is None else step.stream.push(step.frames)
            except TonegraphError as error:
                step = steps.throw(error)
            else:
                step = steps.send(events)


@dataclass
class Analysis:
    """The user's settings applied to some audio. A `playback` paces it, and `stop` ends it early."""

    _audio: Audio
    _settings: ReplaySettings
    _playback: Playback | None
    _stop: threading.Event

    def steps(self, load_monitor: Callable[[], Monitor], session: str | None) -> Steps:
        """The audio is opened before the model is loaded, so that a bad file is reported at once."""
        audio, settings = self._audio, self._settings
        first, monitor = next(audio.blocks), load_monitor()
        with _naming(audio.name):
            new_stream = partial(
                monitor.stream,
                audio.rate,
                session,
                source=audio.name,
                channels=first[0].shape[1],
                duration_s=min(filter(None, (audio.duration_s, settings.end_s)), default=None),
                **replace(settings, start_s=audio.start_s, segments=self._segments()).keywords(),
            )
            survey = (yield from self._survey(new_stream)) if settings.hindsight else None
            stream = new_stream(hindsight=survey)
        introduction = stream.status()
        if audio.decoder and audio.decoder.tracks > 1:
            introduction.settings = {**(introduction.settings or {}), "track": audio.decoder.track}
        yield [introduction]
        try:
            yield from self._push_all(stream, chain([first], audio.blocks))
        except TonegraphError:
            # What was heard before the damage is still worth having.
            yield stream.flush()
            raise
        events = yield Push(stream, None)
        if audio.decoder:
            self._add_remarks(events[-1], audio.decoder)
        yield events
        if settings.segments and settings.end_s is None and not self._stop.is_set():
            with _naming(audio.name):
                check_fit(settings.segments, stream.time)

    def _survey(self, new_stream: Callable[..., Stream]) -> Generator[list[Event] | Push, Any, Survey]:
        """The first pass of hindsight, whose events are dropped."""
        from ..speakers.hindsight import Survey

        audio = self._audio
        if audio.again is None:
            raise TonegraphError(
                "--hindsight reads a recording twice, and a pipe cannot be: save it as a file"
            )
        survey = Survey()
        stream = new_stream(survey=survey, alerts=(), features=False)
        # The second pass meets the same damage, and reports it.
        with suppress(TonegraphError):
            for frames, lost_frames in takewhile(lambda _: not self._stop.is_set(), audio.again()):
                stream.skip(lost_frames / audio.rate)
                yield Push(stream, frames, len(frames) / audio.rate)
                yield []
        yield Push(stream, None)
        return survey

    def _push_all(self, stream: Stream, blocks: Iterator[tuple[Array, int]]) -> Steps:
        audio = self._audio
        heartbeat_s = audio.start_s + HOP_S
        for frames, lost_frames in blocks:
            if lost_frames:
                yield stream.skip(lost_frames / audio.rate)
            with _naming(audio.name):
                events = yield Push(stream, frames, len(frames) / audio.rate)
            if self._playback:
                self._playback.wait_until(stream.time)
                if stream.time >= heartbeat_s:
                    events.append(stream.status())
                    heartbeat_s = max(heartbeat_s + HOP_S, stream.time)
            yield events
            if self._stop.is_set():
                break

    def _segments(self) -> list[Segment] | None:
        """The user's segments within the stretch, once they are known to fit the recording."""
        audio, settings = self._audio, self._settings
        if settings.segments is None:
            return None
        try:
            check_fit(settings.segments, audio.duration_s or math.inf)
        except TonegraphError:
            # Some containers only estimate their length.
            if audio.again is None or settings.end_s is not None:
                raise
            frames = sum(len(frames) + lost for frames, lost in audio.again())
            check_fit(settings.segments, audio.start_s + frames / audio.rate)
        start_s, end_s = settings.start_s or -math.inf, settings.end_s or math.inf
        return [segment for segment in settings.segments if segment.end > start_s and segment.start < end_s]

    def _add_remarks(self, finished: Status, decoder: Decoder) -> None:
        """Put what decoding found into the last status, where logs, workers and the API all carry it."""
        remarks = []
        if decoder.tracks > 1 and self._settings.track is None:
            remarks.append(
                f"analysed sound track {decoder.track} of {decoder.tracks}; --track N picks another"
            )
        if decoder.cut_short and not self._stop.is_set():
            remarks.append(
                "shorter than its header says: it ends at {:.1f} s of {:.1f} s".format(*decoder.cut_short)
            )
        finished.message = "; ".join(remarks) or None
        finished.dropped_s = round(finished.dropped_s + decoder.filled_s, 4)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except TonegraphError as error:
        raise type(error)(f"{name}: {error}") from error
