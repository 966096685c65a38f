"""Many files through one model: here as they are decoded, or on workers that send their events back."""

import threading
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from ..core.errors import TonegraphError
from .events import Event
from .replay import STDIN, Replay, ReplaySettings, source_name

if TYPE_CHECKING:
    from .monitor import Monitor

_loading = threading.Lock()


@dataclass(frozen=True)
class ModelChoice:
    """Which model to load, in a form that a worker can be sent. `hash` is what the sender found there."""

    folder: str | None = None
    device: str = "auto"
    hash: str | None = None

    def load(self) -> "Monitor":
        """One monitor for each process, shared by its threads."""
        with _loading:
            return _load(self)


class Task(NamedTuple):
    """One input, and the session id to give it, if any."""

    path: str
    session: str | None = None


def replay_each(
    tasks: Sequence[Task],
    model: ModelChoice,
    settings: ReplaySettings,
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    realtime: bool = False,
    stop: threading.Event,
) -> Generator[Iterator[list[Event]], None, None]:
    """For each task in order, its batches of events, which raise `TonegraphError` if that file is bad."""
    has_pipe = any(task.path == STDIN or Path(task.path).is_fifo() for task in tasks)
    if has_pipe or not tasks or (scheduler is None and (jobs == 1 or len(tasks) == 1)):
        replay = Replay(model.load, settings, realtime, stop)
        yield from (replay.file(task.path, session=task.session) for task in tasks if not stop.is_set())
        return
    from .parallel import run_each

    items = [(str(Path(task.path).absolute()), source_name(task.path), task.session) for task in tasks]
    results = run_each(partial(_replay_whole, model, settings), items, jobs, scheduler, stop)
    for (_, name, _), result in results:
        yield _unpacked(([], f"{name}: {result}") if isinstance(result, TonegraphError) else result)


@cache
def _load(choice: ModelChoice) -> "Monitor":
    from .monitor import Monitor

    monitor = Monitor(model=choice.folder, device=choice.device)
    if choice.hash not in (None, monitor.identity.hash):
        raise TonegraphError("a worker holds another model: install the same tonegraph and bundle on each")
    return monitor


def _replay_whole(
    model: ModelChoice, settings: ReplaySettings, item: tuple[str, str, str | None]
) -> tuple[list[bytes], str | None]:
    """Runs on a worker: the packed batches of one file, and the error that ended them, if any."""
    packed = []
    try:
        for events in Replay(model.load, settings).file(*item):
            packed.append(msgspec.msgpack.encode(events))
    except TonegraphError as error:
        return packed, str(error)
    return packed, None


def _unpacked(result: tuple[list[bytes], str | None]) -> Iterator[list[Event]]:
    packed, error = result
    decoder = msgspec.msgpack.Decoder(list[Event])
    yield from map(decoder.decode, packed)
    if error is not None:
        raise TonegraphError(error)
