"""What `replay` and `demo` do once their options are read: check early, then go on past a bad file."""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import typer

from ..core.errors import TonegraphError
from ..stream.batch import ModelChoice, Task, replay_each
from ..stream.discovery import find_inputs, is_log_file
from ..stream.events import Event, Status, Utterance
from ..stream.replay import STDIN, ReplaySettings, source_name
from ..stream.results_folder import ResultsFolder
from ..stream.writers.open import SINGLE_RECORDING, format_named, format_of
from .options import parse_baseline
from .outlets import Outlets
from .signals import finish_on_signal


class _Incomplete(Exception):
    """A file's events ended early, so it gets no stored result."""


def load_baseline(values: list[str] | None) -> Any:
    """--baseline with its voices read once, here: a worker has none of this user's profiles."""
    baseline = parse_baseline(values)
    if isinstance(baseline, str):
        return baseline
    from ..stream.profiles import load_voice

    return [load_voice(value) for value in baseline]


@dataclass
class ReplayRun:
    """One command's run over its inputs."""

    outlets: Outlets
    settings: ReplaySettings
    model: Path | None = None
    device: str = "auto"
    realtime: bool = False
    jobs: int = 1
    scheduler: str | None = None

    def __post_init__(self) -> None:
        self._stop = threading.Event()
        self._failures = 0

    def run(self, paths: Sequence[str], output_dir: Path | None = None) -> None:
        """Replay everything under `paths`. Exits with 1 if any input was bad, and 130 if interrupted."""
        files, problems = find_inputs(paths, raw=self.settings.raw is not None)
        self._check_outputs(files)
        with self.outlets:
            for problem in problems:
                self._fail(problem)
            model = self._choose_model(files, output_dir)
            if output_dir is None:
                with finish_on_signal(self._stop.set):
                    self._show_all(files, model)
            else:
                self._store_all(paths, files, model, output_dir)
        if self._failures:
            raise typer.Exit(1)

    def _check_outputs(self, files: Sequence[str]) -> None:
        for output in self.outlets.output or ():
            if format_of(output, self.outlets.format) in SINGLE_RECORDING and len(files) > 1:
                raise typer.BadParameter(
                    f"{output} can hold one recording, not {len(files)}: use --output-dir"
                )
            if output.is_file() and any(Path(file).exists() and output.samefile(file) for file in files):
                raise TonegraphError(f"{output} is also an input: choose another --output")

    def _choose_model(self, files: Sequence[str], output_dir: Path | None) -> ModelChoice:
        """A bad model, device or baseline ends the run here, rather than failing every file in turn."""
        choice = ModelChoice(str(self.model) if self.model else None, str(self.device))
        if all(is_log_file(file) or not (file == STDIN or Path(file).exists()) for file in files):
            if any(map(is_log_file, files)) and (self.model or self.settings.changes_analysis):
                raise typer.BadParameter("a log holds finished results: replay its audio to analyse it anew")
            return choice
        if self.jobs == 1 and self.scheduler is None and output_dir is None:
            monitor = choice.load()
            monitor.stream(speakers=self.settings.speakers, baseline=self.settings.baseline)
            if self.realtime:
                monitor.warm_up()
            return choice
        from ..models.bundle import Bundle

        bundle_hash = Bundle.load(choice.folder).hash
        folder = None if choice.folder in (None, "default") else str(Path(str(choice.folder)).absolute())
        return ModelChoice(folder, choice.device, bundle_hash)

    def _replays(
        self, tasks: Sequence[Task], model: ModelChoice
    ) -> Iterator[tuple[str, Iterator[list[Event]]]]:
        replays = replay_each(
            tasks, model, self.settings,
            jobs=self.jobs, scheduler=self.scheduler, realtime=self.realtime, stop=self._stop,
        )  # fmt: skip
        with closing(replays):
            for done, (task, batches) in enumerate(zip(tasks, replays, strict=False)):
                self.outlets.progress(done, len(tasks))
                yield task.path, self._shown(task.path, batches)
        self.outlets.progress(len(tasks), len(tasks))

    def _show_all(self, files: Sequence[str], model: ModelChoice) -> None:
        for _, batches in self._replays([Task(file) for file in files], model):
            with suppress(_Incomplete):
                for _ in batches:
                    pass

    def _store_all(
        self, roots: Sequence[str], files: Sequence[str], model: ModelChoice, folder: Path
    ) -> None:
        formats = list(dict.fromkeys(map(format_named, (self.outlets.format or "jsonl").split(","))))
        files = list({Path(file).absolute(): file for file in files}.values())
        described = msgspec.msgpack.encode(
            [model.hash, self.settings], enc_hook=lambda array: array.tobytes()
        )
        fingerprint = hashlib.sha256(described).hexdigest()
        results = ResultsFolder(folder, roots, files, formats, str(self.outlets.rows), fingerprint)
        missing = {}
        for file in files:
            try:
                missing[file] = results.missing(file, self.outlets.overwrite)
            except TonegraphError as error:
                self._fail(error)
        tasks = [Task(file, results.session(file)) for file in missing if missing[file]]
        written = 0
        with finish_on_signal(self._stop.set):
            for file, batches in self._replays(tasks, model):
                with suppress(_Incomplete):
                    results.write(file, missing[file], batches)
                    written += 1
        skipped = len(missing) - len(tasks)
        self.outlets.note(
            f"{folder}: {written} written, {skipped} skipped as finished, {self._failures} failed"
        )

    def _shown(self, file: str, batches: Iterator[list[Event]]) -> Iterator[list[Event]]:
        """Pass a file's events to the outlets. Its own errors are reported; an outlet's end the run."""
        name = source_name(file)
        last_status, spoke = None, False
        while True:
            try:
                events = next(batches, None)
            except TonegraphError as error:
                if not self._stop.is_set():
                    self._fail(error)
                raise _Incomplete from error
            if events is None:
                break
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
