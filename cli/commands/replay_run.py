"""What `replay` and `demo` do once their options are read: check early, then go on past a bad file."""

import hashlib
import sys
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import typer

from ...core.errors import TonegraphError
from ...stream.events import Event, Status, Utterance
from ...stream.formats.writer import SINGLE_RECORDING, check_not_input, format_of
from ...stream.replay.find_inputs import find_inputs, is_log_file
from ...stream.replay.many_files import ModelChoice, SetupError, Task, replay_each
from ...stream.replay.results_folder import ResultsFolder
from ...stream.replay.runner import STDIN, ReplaySettings, source_name
from ..options.common import parse_baseline
from ..outlets import Outlets
from ..process.signals import finish_on_signal
from ..process.slow_start import slow_start_notice


class _Incomplete(Exception):
    """A file's events ended early, so it gets no stored result."""


def choose_model(folder: Path | None, device: str) -> ModelChoice:
    """--model and --device."""
    return ModelChoice(None if str(folder) == "default" else folder, str(device))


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

    def __post_init__(self) -> None:
        self._stop = threading.Event()
        self._failures = 0
        self._starting = ExitStack()

    def run(self, paths: Sequence[str], name: str | None = None) -> None:
        """Replay everything under `paths`. Exits with 1 if any input was bad, and 130 if interrupted."""
        with self._inputs(paths) as files, finish_on_signal(self._stop.set):
            tasks = [Task(file, name or source_name(file)) for file in files]
            for _, batches in self._replays(tasks, self.model):
                with suppress(_Incomplete):
                    deque(batches, maxlen=0)

    def store(self, paths: Sequence[str], folder: Path, formats: Sequence[str]) -> None:
        """`run`, which also gives each input its own results in `folder`, and skips the finished ones."""
        with self._inputs(paths) as files:
            files = list({Path(file).absolute(): file for file in files}.values())
            # A log's conversion does not depend on the model.
            model = self.model if all(map(is_log_file, files)) else self.model.pinned()
            results = ResultsFolder(
                folder, paths, files, formats, str(self.outlets.rows), self._fingerprint(model)
            )
            missing = {}
            for file in files:
                try:
                    missing[file] = results.missing(file, self.outlets.overwrite)
                except TonegraphError as error:
                    self._fail(error)
            tasks = [
                Task(file, source_name(file), results.session(file)) for file in missing if missing[file]
            ]
            written, skipped = 0, len(missing) - len(tasks)
            with finish_on_signal(self._stop.set):
                for task, batches in self._replays(tasks, model):
                    with suppress(_Incomplete):
                        results.write(task.path, missing[task.path], batches)
                        written += 1
                self.outlets.note(
                    f"{folder}: {written} written, {skipped} skipped as finished, {self._failures} failed"
                )

    @contextmanager
    def _inputs(self, paths: Sequence[str]) -> Iterator[list[str]]:
        files, problems = find_inputs(paths, raw=self.settings.raw is not None)
        self._check(files)
        with self.outlets, self._starting:
            for problem in problems:
                self._fail(problem)
            if sys.stderr.isatty() and STDIN not in files and self.jobs == 1 and self.scheduler is None:
                self._starting.enter_context(slow_start_notice(self.outlets.note))
            yield files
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
            check_not_input(output, files)
        if (self.model.folder or self.settings.changes_analysis) and files and all(map(is_log_file, files)):
            raise typer.BadParameter("a log holds finished results: replay its audio to analyse it anew")

    def _fingerprint(self, model: ModelChoice) -> str:
        described = msgspec.msgpack.encode(
            [model.hash, self.settings], enc_hook=lambda array: array.tobytes()
        )
        return hashlib.sha256(described).hexdigest()

    def _replays(
        self, tasks: Sequence[Task], model: ModelChoice
    ) -> Iterator[tuple[Task, Iterator[list[Event]]]]:
        replays = replay_each(
            tasks, model, self.settings,
            jobs=self.jobs, scheduler=self.scheduler, realtime=self.realtime, stop=self._stop,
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
            except SetupError:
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
        if last_status is not None and last_status.state != "finished":
            self.outlets.note(f"{name} stops before its session finished; what it holds was read")
        elif not spoke:
            self.outlets.note(f"no speech found in {name}")
        if last_status is not None and last_status.dropped_s:
            self.outlets.note(
                f"{last_status.dropped_s:.2f} s of {name} are missing or damaged, and were skipped"
            )

    def _fail(self, error: TonegraphError) -> None:
        self._failures += 1
        self.outlets.note(str(error))
