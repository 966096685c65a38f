"""A recording, an array or a saved log as a run of events, as fast as possible or at its own pace."""

import io
import math
import os
import stat
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, Literal, TypedDict, Unpack

from ...core.errors import TonegraphError
from ...core.timing import HOP_S
from ..events import Event
from ..formats.read_log import MAX_TIME_S, is_log, parse_log
from .byte_source import RawFormat, open_local
from .log_playback import Pace, play_log, within
from .stoppable_pipe import StoppablePipe

# A log is converted without loading NumPy, PyAV or a model, which would take longer than the work.
if TYPE_CHECKING:
    from ...core.arrays import Array
    from ..monitor import Baselines, Monitor

STDIN = "-"
_FAST_BLOCK_S = 10.0
_PROMPT_BLOCK_S = 0.1


@dataclass(frozen=True, kw_only=True)
class ReplaySettings:
    """Everything but the model and the audio that decides a result. The first four go to `Monitor.stream`."""

    speakers: int | Literal["auto"] = "auto"
    baseline: "Baselines" = "auto"
    channel: int | None = None
    split_channels: bool = False
    start_s: float = 0.0
    end_s: float | None = None
    raw: RawFormat | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.start_s < (MAX_TIME_S if self.end_s is None else self.end_s) <= MAX_TIME_S:
            raise TonegraphError(
                f"{self.start_s} s to {self.end_s} s is no stretch: start at 0 or later, and end after it"
            )

    @property
    def changes_analysis(self) -> bool:
        """Whether anything is set that a saved log cannot honour."""
        return replace(self, start_s=0.0, end_s=None) != ReplaySettings()


class AnalyseOptions(TypedDict, total=False):
    """The keywords of `Monitor.analyse`. Only an array takes `sample_rate`."""

    sample_rate: float
    session: str | None
    speakers: int | Literal["auto"]
    baseline: "Baselines"
    channel: int | None
    split_channels: bool
    start_s: float
    end_s: float | None


def analyse(
    monitor: "Monitor", audio: "str | os.PathLike[str] | Array", **options: Unpack[AnalyseOptions]
) -> Iterator[Event]:
    """The events of a file, or of a (frames,) or (frames, channels) array, from fresh state.

    Work is done as the iterator advances. Bad input raises `TonegraphError`.
    """
    sample_rate, session = options.pop("sample_rate", None), options.pop("session", None)
    replay = Replay(lambda: monitor, ReplaySettings(**options))  # type: ignore[misc]
    if isinstance(audio, str | os.PathLike):
        if sample_rate is not None:
            raise TonegraphError(f"{audio} states its own rate: pass sample_rate only with an array")
        return chain.from_iterable(replay.file(audio, session=session))
    if sample_rate is None:
        raise TonegraphError("an array does not know its rate: pass sample_rate")
    return chain.from_iterable(replay.array(audio, sample_rate, session))


def source_name(path: str | os.PathLike[str]) -> str:
    """The path as given, with any bytes that are not text spelled out, so that JSON can hold it."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


class Replay:
    """Turns inputs into batches of events. A log needs no model, so `monitor` is a function that gives one.

    Setting `stop` ends the input early, with its last utterance and `finished` status.
    """

    def __init__(
        self,
        monitor: Callable[[], "Monitor"],
        settings: ReplaySettings,
        realtime: bool = False,
        stop: threading.Event | None = None,
    ) -> None:
        self._monitor = monitor
        self._settings = settings
        self._realtime = realtime
        self._stop = stop or threading.Event()

    def file(
        self, path: str | os.PathLike[str], name: str | None = None, session: str | None = None
    ) -> Iterator[list[Event]]:
        """A recording or a log; "-" is standard input. Events carry `name`, or else the path, as `source`."""
        name = name or source_name(path)
        with self._open(path) as file:
            if self._settings.raw is None and is_log(name, file.peek(256)):
                events = within(parse_log(file, name), self._settings.start_s, self._settings.end_s)
                yield from play_log(events, self._stop, self._realtime, prompt=not file.seekable())
                return
            from .decoder import Decoder

            with Decoder(file, name, self._settings.raw) as decoder:
                block_s = _FAST_BLOCK_S if decoder.seekable and not self._realtime else _PROMPT_BLOCK_S
                blocks = decoder.blocks(block_s, self._settings.start_s, self._settings.end_s)
                yield from self._audio(blocks, decoder.sample_rate, decoder.duration_s, name, session)

    def array(self, samples: "Array", rate: float, session: str | None = None) -> Iterator[list[Event]]:
        """Samples that are already in memory."""
        import numpy as np

        samples = np.asarray(samples)
        frames = samples[:, None] if samples.ndim == 1 else samples
        if frames.ndim != 2 or 0 < len(frames) < frames.shape[1] or not 0 < rate < math.inf:
            raise TonegraphError(
                f"got shape {samples.shape} at {rate} Hz: pass (frames,) or (frames, channels)"
            )
        start_s, end_s = self._settings.start_s, self._settings.end_s
        stretch = frames[round(start_s * rate) : None if end_s is None else round(end_s * rate)]
        if not stretch.size:
            raise TonegraphError(
                f"the array has no audio from {start_s:g} s on: its shape is {samples.shape}"
            )
        size = math.ceil(_FAST_BLOCK_S * rate)
        blocks = ((stretch[at : at + size], 0) for at in range(0, len(stretch), size))
        return self._audio(blocks, rate, len(frames) / rate, "array", session)

    def _open(self, path: str | os.PathLike[str]) -> io.BufferedReader:
        if path == STDIN and (sys.stdin is None or sys.stdin.isatty()):
            raise TonegraphError("- reads from a pipe: pipe a recording in, or give its path")
        file = open(sys.stdin.fileno(), "rb", closefd=False) if path == STDIN else open_local(path)  # noqa: SIM115
        # Not `seekable`, which Windows says of a pipe too.
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            return file
        with file:
            return io.BufferedReader(StoppablePipe(file.fileno(), self._stop))

    def _audio(
        self,
        blocks: Iterator[tuple["Array", int]],
        rate: float,
        duration_s: float | None,
        name: str,
        session: str | None,
    ) -> Iterator[list[Event]]:
        settings, pace = self._settings, Pace(self._stop)
        first, monitor = next(blocks), self._monitor()
        try:
            stream = monitor.stream(
                sample_rate=rate,
                session=session,
                speakers=settings.speakers,
                source=name,
                baseline=settings.baseline,
                channels=first[0].shape[1],
                channel=settings.channel,
                split_channels=settings.split_channels,
                start_s=settings.start_s,
                duration_s=min(filter(None, (duration_s, settings.end_s)), default=None),
            )
        except TonegraphError as error:
            raise TonegraphError(f"{name}: {error}") from error
        heartbeat_s = settings.start_s + HOP_S
        try:
            for frames, lost_frames in chain([first], blocks):
                if lost_frames:
                    yield stream.skip(lost_frames / rate)
                events = stream.push(frames)
                if self._realtime:
                    pace.wait_until(stream.time)
                    if stream.time >= heartbeat_s:
                        events.append(stream.status())
                        heartbeat_s = max(heartbeat_s + HOP_S, stream.time)
                yield events
                if self._stop.is_set():
                    break
        except TonegraphError:
            # What was heard before the damage is still worth having.
            yield stream.flush()
            raise
        yield stream.flush()
