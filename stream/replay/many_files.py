"""Many files through one model: here as they are decoded, or on workers that send their events back."""

import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from ...core.errors import TonegraphError
from ..events import Event
from .find_inputs import file_kind
from .runner import Replay, ReplaySettings

if TYPE_CHECKING:
    from ..monitor import Monitor

_loading = threading.Lock()
# Files that share a GPU's batches, unless --jobs asks for more.
_GPU_FILES = 8


class SetupError(TonegraphError):
    """The model or the settings are at fault, so no other file would fare better."""


@dataclass(frozen=True)
class ModelChoice:
    """Which model to load, in a form that a worker can be sent. `hash` is what the sender found there."""

    folder: Path | None = None
    device: str = "auto"
    hash: str | None = None

    def load(self) -> "Monitor":
        """One monitor for each process, shared by its threads."""
        with _loading:
            return _load(self)

    def pinned(self) -> "ModelChoice":
        """The same choice, which now refuses any other bundle at that place."""
        if self.hash:
            return self
        from ...models.bundle.format import Bundle

        folder = self.folder and self.folder.absolute()
        return replace(self, folder=folder, hash=Bundle.load(self.folder).hash)


class Task(NamedTuple):
    """One input, the `source` that its events carry, and their session id if it is not to be random."""

    path: str
    name: str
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
    has_pipe = any(file_kind(task.path) == "pipe" for task in tasks)
    shares_gpu = model.device == "cuda" and scheduler is None and not realtime
    jobs = max(jobs, _GPU_FILES) if shares_gpu else jobs
    if has_pipe or not tasks or (scheduler is None and (jobs == 1 or len(tasks) == 1)):
        replay = Replay(partial(_ready, model, settings, realtime), settings, realtime, stop)
        yield from (replay.file(*task) for task in tasks if not stop.is_set())
        return
    from .parallel import run_each

    sent = [task._replace(path=str(Path(task.path).absolute())) for task in tasks]
    replay_whole = partial(_replay_whole, model.pinned(), settings, stop if shares_gpu else None)
    results = run_each(replay_whole, sent, jobs, scheduler, stop, threads=shares_gpu)
    with closing(results):
        for task, result in results:
            if isinstance(result, SetupError):
                raise result
            yield _unpacked(([], f"{task.name}: {result}") if isinstance(result, TonegraphError) else result)


@lru_cache(maxsize=4)
def _load(choice: ModelChoice) -> "Monitor":
    from ..monitor import Monitor

    monitor = Monitor(model=choice.folder, device=choice.device)
    if choice.hash not in (None, monitor.identity.hash):
        raise TonegraphError("a worker holds another model: install the same tonegraph and bundle on each")
    return monitor


def _ready(model: ModelChoice, settings: ReplaySettings, warm: bool = False) -> "Monitor":
    try:
        monitor = model.load()
        monitor.stream(speakers=settings.speakers, baseline=settings.baseline)
    except TonegraphError as error:
        raise SetupError(str(error)) from error
    if warm:
        monitor.warm_up()
    return monitor


def _replay_whole(
    model: ModelChoice, settings: ReplaySettings, stop: threading.Event | None, task: Task
) -> tuple[list[bytes], str | None]:
    """Runs on a worker: the packed batches of one file, and the error that ended them, if any."""
    packed = []
    try:
        for events in Replay(partial(_ready, model, settings), settings).file(*task):
            packed.append(msgspec.json.encode(events))
            if stop and stop.is_set():
                break
    except SetupError:
        raise
    except TonegraphError as error:
        return packed, str(error)
    return packed, None


def _unpacked(result: tuple[list[bytes], str | None]) -> Iterator[list[Event]]:
    packed, error = result
    decoder = msgspec.json.Decoder(list[Event])
    yield from map(decoder.decode, packed)
    if error is not None:
        raise TonegraphError(error)
