"""A recording, an array or a saved log as a run of events, as fast as possible or at its own pace."""

import io
import math
import os
import stat
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from ...core.errors import TonegraphError
from ..events import Event
from ..formats.read_log import MAX_TIME_S, is_log, parse_log
from ..options import StreamOptions
from ..segments.segment import Segment
from .analysis import Analysis, Audio, Steps, run_alone
from .byte_source import RawFormat, open_local
from .log_playback import play_log, within
from .playback import Playback
from .stoppable_pipe import StoppablePipe

# A log is converted without loading NumPy, PyAV or a model, which would take longer than the work.
if TYPE_CHECKING:
    from ...core.arrays import Array
    from ..monitor import Monitor

STDIN = "-"
_FAST_BLOCK_S = 10.0
_PROMPT_BLOCK_S = 0.1


@dataclass(frozen=True, kw_only=True)
class ReplaySettings(StreamOptions):
    """Everything but the model and the audio that decides a result."""

    end_s: float | None = None
    raw: RawFormat | None = None
    track: int | None = None
    hindsight: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.end_s is not None and not self.start_s < self.end_s <= MAX_TIME_S:
            raise TonegraphError(f"{self.start_s} s to {self.end_s} s is no stretch: end after the start")

    @property
    def changes_analysis(self) -> bool:
        """Whether anything is set that a saved log cannot honour."""
        return replace(self, start_s=0.0, end_s=None) != ReplaySettings()


def analyse(
    monitor: Monitor,
    audio: str | os.PathLike[str] | Array,
    *,
    sample_rate: float | None = None,
    session: str | None = None,
    segments: str | os.PathLike[str] | Sequence[Segment] | None = None,
    **options: Any,
) -> Iterator[Event]:
    """The events of a file, or of a (frames,) or (frames, channels) array, from fresh state.

    The other options are those of `ReplaySettings`. Work is done as the iterator advances. Bad input raises
    `TonegraphError`.
    """
    path = audio if isinstance(audio, str | os.PathLike) else None
    if isinstance(segments, str | os.PathLike):
        from ..segments.read import read_segments

        segments = read_segments(segments, path)
    settings = ReplaySettings(segments=None if segments is None else list(segments), **options)
    replay = Replay(lambda: monitor, settings)
    if path is not None:
        if sample_rate is not None:
            raise TonegraphError(f"{audio} states its own rate: pass sample_rate only with an array")
        return chain.from_iterable(replay.file(path, session=session))
    if sample_rate is None:
        raise TonegraphError("an array does not know its rate: pass sample_rate")
    return chain.from_iterable(replay.array(audio, sample_rate, session))


def source_name(path: str | os.PathLike[str]) -> str:
    """The path as given, with any bytes that are not text spelled out, so that JSON can hold it."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


class Replay:
    """Turns inputs into batches of events. A log needs no model, so `monitor` is a function that gives one.

    A `playback` paces them. Setting `stop` ends the input early, with its last utterance and `finished`.
    """

    def __init__(
        self,
        monitor: Callable[[], Monitor],
        settings: ReplaySettings,
        playback: Playback | None = None,
        stop: threading.Event | None = None,
    ) -> None:
        self._monitor = monitor
        self._settings = settings
        self._playback = playback
        self._stop = stop or threading.Event()

    def file(
        self, path: str | os.PathLike[str], name: str | None = None, session: str | None = None
    ) -> Iterator[list[Event]]:
        """A recording or a log; "-" is standard input. Events carry `name`, or else the path, as `source`."""
        return run_alone(self.steps(path, name or source_name(path), session))

    def steps(self, path: str | os.PathLike[str], name: str, session: str | None) -> Steps:
        """`file`, with its pushes left to the caller."""
        settings = self._settings
        if self._playback:
            self._playback.next_input()
        with self._open(path) as file:
            if settings.raw is not None or not is_log(name, file.peek(256)):
                yield from self._recording(file, name, session)
                return
            events = within(parse_log(file, name), settings.start_s, settings.end_s)
            yield from play_log(events, self._stop, self._playback, prompt=not file.seekable())

    def opened(self, file: io.BufferedReader, name: str, session: str | None = None) -> Iterator[list[Event]]:
        """A recording, never a log, from a file that is already open."""
        return run_alone(self._recording(file, name, session))

    def array(self, samples: Any, rate: float, session: str | None = None) -> Iterator[list[Event]]:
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

        def blocks() -> Iterator[tuple[Array, int]]:
            return ((stretch[at : at + size], 0) for at in range(0, len(stretch), size))

        audio = Audio("array", rate, start_s, len(frames) / rate, blocks(), blocks)
        return run_alone(self._analyse(audio, session))

    def _open(self, path: str | os.PathLike[str]) -> io.BufferedReader:
        if path == STDIN and (sys.stdin is None or sys.stdin.isatty()):
            raise TonegraphError("- reads from a pipe: pipe a recording in, or give its path")
        file = open(sys.stdin.fileno(), "rb", closefd=False) if path == STDIN else open_local(path)  # noqa: SIM115
        # Not `seekable`, which Windows says of a pipe too.
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            return file
        with file:
            return io.BufferedReader(StoppablePipe(file.fileno(), self._stop))

    def _recording(self, file: io.BufferedReader, name: str, session: str | None) -> Steps:
        with ExitStack() as decoders:
            yield from self._analyse(self._decode(file, name, decoders), session)

    def _decode(self, file: io.BufferedReader, name: str, decoders: ExitStack) -> Audio:
        from .decoder import Decoder
        from .tracks import track_with_speech

        settings = self._settings
        decode = partial(Decoder, file, name, settings.raw)
        decoder = decoders.enter_context(decode(settings.track))
        if settings.track is None and decoder.tracks > 1 and decoder.seekable:
            decoder = decoders.enter_context(
                decode(track_with_speech(self._monitor(), decoder, decode, self._stop))
            )
        # Sound that begins after the picture is not lost sound.
        begins_s = decoder.begins_s if decoder.begins_s < (settings.end_s or math.inf) else 0.0
        stretch = max(settings.start_s, begins_s), settings.end_s

        def again() -> Iterator[tuple[Array, int]]:
            return decoders.enter_context(decode(decoder.track)).blocks(_FAST_BLOCK_S, *stretch)

        is_prompt = self._playback or not decoder.seekable
        blocks = decoder.blocks(_PROMPT_BLOCK_S if is_prompt else _FAST_BLOCK_S, *stretch)
        rate, duration_s = decoder.sample_rate, decoder.duration_s
        return Audio(name, rate, stretch[0], duration_s, blocks, again if decoder.seekable else None, decoder)

    def _analyse(self, audio: Audio, session: str | None) -> Steps:
        return Analysis(audio, self._settings, self._playback, self._stop).steps(self._monitor, session)
