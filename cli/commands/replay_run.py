"""What `replay` and `demo` do once their options are read: check early, then go on past a bad file."""

import hashlib
import sys
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import typer

from ...core.errors import TonegraphError
from ...stream.events import Event, Status, Utterance
from ...stream.formats.writer import SINGLE_RECORDING, check_not_input, format_of
from ...stream.replay.find_inputs import find_inputs, is_log_file, place_of
from ...stream.replay.many_files import FATAL, Task, replay_each
from ...stream.replay.model_choice import ModelChoice
from ...stream.replay.playback import Playback
from ...stream.replay.runner import STDIN, ReplaySettings, source_name
from ..options.common import parse_baseline
from ..outlets import Outlets
from ..process.signals import finish_on_signal
from ..process.slow_start import slow_start_notice
from .replay_notes import describe_outcome, describe_passed_over

if TYPE_CHECKING:
    from ...stream.replay.results_folder import ResultsFolder


class _Incomplete(Exception):
    """A file's events ended early, so it gets no stored result."""


def choose_model(name: str | Path | None, device: str) -> ModelChoice:
    """--model and --device."""
    return ModelChoice(None if name == "default" else name, str(device))


def load_baseline(values: list[str] | None) -> Any:
    """--baseline with its voices read once, here: a worker has none of this user's profiles."""
    baseline = parse_baseline(values)
    if isinstance(baseline, str):
        return baseline
    from ...stream.speakers.profiles import load_voice

    return [load_voice(value) for value in baseline]


@dataclass
class ReplayRun:
    """One command's run over its inputs."""

    outlets: Outlets
    settings: ReplaySettings
    model: ModelChoice
    realtime: bool = False
    jobs: int = 1
    scheduler: str | None = None
    segments: Path | None = None

    def __post_init__(self) -> None:
        self._stop = threading.Event()
        self._playback = Playback(self._stop) if self.realtime else None
        self._failures = self._passed_over = 0
        self._starting = ExitStack()

    def run(self, paths: Sequence[str], name: str | None = None) -> None:
        """Replay everything under `paths`. Exits with 1 if any input was bad, and 130 if interrupted."""
        with self._tasks(paths) as tasks, finish_on_signal(self._stop.set):
            named = [task._replace(name=name or task.name) for task in tasks]
            for _, batches in self._replays(named, self.model):
                with suppress(_Incomplete):
                    deque(batches, maxlen=0)

    def store(self, paths: Sequence[str], folder: Path, formats: Sequence[str], rows: str) -> None:
        """`run`, which also gives each input its own results in `folder`, and skips the finished ones."""
        from ...stream.replay.results_folder import ResultsFolder, locked

        with self._tasks(paths, folder) as found:
            tasks = list({place_of(task.path): task for task in found}.values())
            files = [task.path for task in tasks]
            # A log's conversion does not depend on the model.
            model = ModelChoice() if all(map(is_log_file, files)) else self.model.pinned()
            with locked(folder), finish_on_signal(self._stop.set):
                results = ResultsFolder(folder, paths, files, formats, rows, model.device)
                missing = self._missing(results, tasks, model)
                work = [t._replace(session=results.session(t.path)) for t in tasks if missing.get(t.path)]
                written, skipped = 0, len(missing) - len(work)
                for task, batches in self._replays(work, model):
                    with suppress(_Incomplete):
                        results.write(task.path, missing[task.path], batches)
                        written += 1
                counts = f"{written} written, {skipped} skipped as finished, {self._failures} failed"
                others = f", {self._passed_over} passed over" if self._passed_over else ""
                self.outlets.note(f"{folder}: {counts}{others}")

    def _missing(
        self, results: ResultsFolder, tasks: Sequence[Task], model: ModelChoice
    ) -> dict[str, list[str]]:
        """The formats that each input still needs. One whose results are in the way is reported."""
        from importlib.metadata import version

        analysis = _digest([model.hash, model.hash and version("tonegraph"), self.settings])
        missing = {}
        for task in takewhile(lambda _: not self._stop.is_set(), tasks):
            try:
                fingerprint = _digest([analysis, task.segments])
                missing[task.path] = results.missing(task.path, fingerprint, self.outlets.overwrite)
            except TonegraphError as error:
                self._fail(error)
                continue
            if not (stem := results.stem(task.path)).name.startswith(Path(task.path).stem):
                self.outlets.note(f"{task.name} was renamed: its results are still called {stem}")
        return missing

    @contextmanager
    def _tasks(self, paths: Sequence[str], results: Path | None = None) -> Iterator[list[Task]]:
        files, problems, passed_over = find_inputs(paths, self.settings.raw is not None, results)
        self._check(files)
        tasks = [Task(file, source_name(file)) for file in files]
        if self.segments is not None:
            tasks = with_segments(tasks, self.segments, problems)
        self._passed_over, notes = describe_passed_over(
            passed_over, own=[results, self.segments, *self.outlets.files]
        )
        with self.outlets, self._starting:
            self.outlets.display.playback = self._playback
            for note in notes:
                self.outlets.note(note)
            for problem in problems:
                self._fail(problem)
            if sys.stderr.isatty() and self.settings.hindsight:
                self.outlets.note("a first pass learns each recording's voices, before its results come")
            if sys.stderr.isatty() and STDIN not in files and self.jobs == 1 and self.scheduler is None:
                self._starting.enter_context(slow_start_notice(self.outlets.note))
            yield tasks
        if self._failures:
            raise typer.Exit(1)

    def _check(self, files: Sequence[str]) -> None:
        outputs = self.outlets.files
        formats = {format_of(output, self.outlets.format) for output in outputs}
        formats.add(self.outlets.stdout_format or "jsonl")
        if len(files) > 1 and (single := formats & SINGLE_RECORDING):
            raise typer.BadParameter(
                f"a {min(single)} file holds one recording, not {len(files)}: use --output-dir"
            )
        for output in outputs:
            check_not_input(output, filter(None, [*files, self.segments]))
        analyses_anew = self.model.folder or self.segments or self.settings.changes_analysis
        if analyses_anew and files and all(map(is_log_file, files)):
            raise typer.BadParameter("a log holds finished results: replay its audio to analyse it anew")

    def _replays(
        self, tasks: Sequence[Task], model: ModelChoice
    ) -> Iterator[tuple[Task, Iterator[list[Event]]]]:
        replays = replay_each(
            tasks, model, self.settings,
            jobs=self.jobs, scheduler=self.scheduler, playback=self._playback, stop=self._stop,
        )  # fmt: skip
        with closing(replays):
            for done, (task, batches) in enumerate(zip(tasks, replays, strict=False)):
                self.outlets.progress(done, len(tasks))
                yield task, self._shown(task.name, batches)
        if not self._stop.is_set():
            self.outlets.progress(len(tasks), len(tasks))

    def _shown(self, name: str, batches: Iterator[list[Event]]) -> Iterator[list[Event]]:
        """Pass a file's events to the outlets. Its own errors are reported; an outlet's end the run."""
        last_status, spoke = None, False
        while True:
            try:
                events = next(batches, None)
            except FATAL:
                raise
            except TonegraphError as error:
                if not self._stop.is_set():
                    self._fail(error)
                raise _Incomplete from error
            if events is None:
                break
            self._starting.close()
            self.outlets.send(events)
            spoke = spoke or any(isinstance(event, Utterance) for event in events)
            last_status = next(
                (event for event in reversed(events) if isinstance(event, Status)), last_status
            )
            yield events
        if self._stop.is_set():
            raise _Incomplete
        for note in describe_outcome(name, last_status, spoke):
            self.outlets.note(note)

    def _fail(self, error: TonegraphError) -> None:
        self._failures += 1
        self.outlets.note(str(error))


def with_segments(tasks: Sequence[Task], segments: Path, problems: list[TonegraphError]) -> list[Task]:
    """The tasks whose segments can be read. Why the others' cannot is added to `problems`."""
    from ...stream.segments.read import SegmentSource

    source, readable = SegmentSource(segments, [task.path for task in tasks]), []
    for task in tasks:
        try:
            readable.append(task._replace(segments=source.read(task.path)))
        except TonegraphError as error:
            problems.append(error)
    return readable


def _digest(value: Any) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(value, enc_hook=lambda array: array.tobytes())).hexdigest()
