"""Many files through one model: here, several at a time, or on workers that send their events back."""

import math
import os
import threading
import zlib
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from ...core.errors import DeviceError, TonegraphError
from ..events import Event
from ..segments.segment import Segment
from .analysis import run_alone
from .byte_source import open_local
from .find_inputs import file_kind, is_log_file
from .model_choice import ModelChoice
from .playback import Playback
from .runner import Replay, ReplaySettings
from .side_by_side import side_by_side

if TYPE_CHECKING:
    from ..monitor import Monitor

# The files, and the seconds of audio, that share a push. More would cost the CPU memory and gain it nothing.
_CPU_PUSH, _GPU_PUSH = (8, 20.0), (64, 640.0)
# On the CPU, only short files gain from company, and small groups let all workers finish together.
_GROUP_BYTES, _GROUPS_A_WORKER = 16 << 20, 4
_USUAL_CLUSTER = 16

# A file's compressed batches, and the error that ended them.
_Packed = tuple[list[bytes], str | None]


class SetupError(TonegraphError):
    """The model or the settings are at fault, so no other file would fare better."""


# After these, a run does not go on to the next file.
FATAL = (SetupError, DeviceError)


class Task(NamedTuple):
    """One input, the `source` that its events carry, their session id unless random, and its own segments."""

    path: str
    name: str
    session: str | None = None
    segments: list[Segment] | None = None


def replay_each(
    tasks: Sequence[Task],
    model: ModelChoice,
    settings: ReplaySettings,
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    playback: Playback | None = None,
    stop: threading.Event,
) -> Generator[Iterator[list[Event]]]:
    """For each task in order, its batches of events, which raise `TonegraphError` if that file is bad."""
    has_pipe = any(file_kind(task.path) == "pipe" for task in tasks)
    only_logs = all(is_log_file(task.path) for task in tasks)
    if model.device == "auto" and not (only_logs or has_pipe or playback or scheduler):
        model = _on_faster_device(model, tasks, settings, min(len(tasks), jobs or os.cpu_count() or 1))
    if tasks and not has_pipe and (scheduler is not None or (jobs != 1 and len(tasks) > 1)):
        yield from _on_workers(tasks, model.pinned(), settings, jobs, scheduler, stop)
    else:
        together = len(tasks) > 1 and not (has_pipe or playback or only_logs)
        yield from _here(tasks, model, settings, playback, stop, together)


def _here(
    tasks: Sequence[Task],
    model: ModelChoice,
    settings: ReplaySettings,
    playback: Playback | None,
    stop: threading.Event,
    together: bool,
) -> Iterator[Iterator[list[Event]]]:
    monitor = cache(partial(_ready, model, settings, warm=playback is not None))
    replays = (
        Replay(monitor, replace(settings, segments=segments), playback, stop).steps(path, name, session)
        for path, name, session, segments in tasks
        if not stop.is_set()
    )
    if not together:
        yield from map(run_alone, replays)
        return
    with closing(side_by_side(replays, monitor, *_push_limits(monitor().device))) as files:
        for batches in files:
            yield batches
            if stop.is_set():
                return


def _on_faster_device(
    model: ModelChoice, tasks: Sequence[Task], settings: ReplaySettings, workers: int
) -> ModelChoice:
    from ...models.backends.devices import device_for_batch
    from .decoder import Decoder

    def durations_s() -> Iterator[float]:
        for path, *_ in tasks:
            with (
                suppress(TonegraphError),
                open_local(path) as file,
                Decoder(file, path, settings.raw) as decoder,
            ):
                yield max(0.0, min(decoder.duration_s or 0.0, settings.end_s or math.inf) - settings.start_s)

    return replace(model, device=device_for_batch(model.folder, durations_s(), workers))


def _total_bytes(tasks: Sequence[Task]) -> int:
    return sum(Path(task.path).stat().st_size for task in tasks if file_kind(task.path))


def _push_limits(device: str) -> tuple[int, float]:
    return _GPU_PUSH if device.startswith("cuda") else _CPU_PUSH


def _ready(model: ModelChoice, settings: ReplaySettings, warm: bool) -> Monitor:
    try:
        monitor = model.load()
        monitor.stream(**replace(settings, channel=None).keywords())
    except TonegraphError as error:
        raise SetupError(str(error)) from error
    if warm:
        monitor.warm_up()
    return monitor


def _on_workers(
    tasks: Sequence[Task],
    model: ModelChoice,
    settings: ReplaySettings,
    jobs: int,
    scheduler: str | None,
    stop: threading.Event,
) -> Iterator[Iterator[list[Event]]]:
    from .parallel import run_each

    workers = _USUAL_CLUSTER if scheduler else jobs or os.cpu_count() or 1
    size = min(_push_limits(model.device)[0], math.ceil(len(tasks) / workers))
    if model.device != "cuda":
        short_files = _GROUP_BYTES * len(tasks) // (_total_bytes(tasks) + 1)
        size = max(1, min(size, short_files, len(tasks) // (_GROUPS_A_WORKER * workers)))
    sent = [task._replace(path=str(Path(task.path).absolute())) for task in tasks]
    groups = (sent[at : at + size] for at in range(0, len(sent), size))
    with closing(run_each(partial(_replay_group, model, settings), groups, jobs, scheduler, stop)) as results:
        for group, result in results:
            if isinstance(result, FATAL):
                raise result
            if isinstance(result, TonegraphError):
                result = [([], f"{task.name}: {result}") for task in group]
            yield from (_unpacked(*packed) for packed in result if not stop.is_set())


def _replay_group(model: ModelChoice, settings: ReplaySettings, tasks: Sequence[Task]) -> list[_Packed]:
    """Runs on a worker."""
    together = not all(is_log_file(task.path) for task in tasks)
    return list(map(_packed, _here(tasks, model, settings, None, threading.Event(), together)))


def _packed(batches: Iterator[list[Event]]) -> _Packed:
    packed: list[bytes] = []
    try:
        for events in batches:
            packed.append(zlib.compress(msgspec.json.encode(events), 1))
    except FATAL:
        raise
    except TonegraphError as error:
        return packed, str(error)
    return packed, None


def _unpacked(packed: list[bytes], error: str | None) -> Iterator[list[Event]]:
    yield from (msgspec.json.decode(zlib.decompress(batch), type=list[Event]) for batch in packed)
    if error is not None:
        raise TonegraphError(error)
