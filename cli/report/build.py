"""What `report` does once its options are read."""

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import typer

from ...core.errors import TonegraphError
from ...models.atomic_write import write_whole
from ...stream.events import Event
from ...stream.formats.read_log import event_time
from ...stream.formats.writer import check_not_input, check_output, writing
from ...stream.replay.find_inputs import file_kind, find_inputs, is_log_file
from ...stream.replay.many_files import FATAL, Task, replay_each
from ...stream.replay.model_choice import ModelChoice
from ...stream.replay.runner import ReplaySettings, source_name
from ..commands.replay_notes import describe_passed_over
from ..commands.replay_run import with_segments
from ..ui.display import Display
from ..ui.text import clock
from .find_audio import AudioFinder, length_of
from .page import render, shown_name
from .sessions import Session, condense

# About 180 MB of page, or twice that in stereo.
MAX_EMBEDDED_HOURS = 10


@dataclass
class ReportRun:
    """One page about recordings and logs. Bad inputs are named on it and on stderr, with exit status 1."""

    output: Path
    model: ModelChoice
    settings: ReplaySettings
    segments: Path | None = None
    audio: Sequence[Path] = ()
    embed_audio: bool = False
    keep_folders: bool = False
    overwrite: bool = False
    hindsight: bool = True
    jobs: int = 1
    _errors: list[TonegraphError] = field(default_factory=list, init=False)
    # For the page, so without folders.
    _problems: list[str] = field(default_factory=list, init=False)

    def write(self, paths: Sequence[str]) -> None:
        note = Display().note
        files, self._errors, passed_over = find_inputs(paths)
        self._check(files)
        finder = AudioFinder(self.audio)
        tasks = [Task(file, source_name(file)) for file in files]
        if self.segments is not None:
            tasks = with_segments(tasks, self.segments, self._errors)
        if self._errors:
            self._problems.append("Some recordings could not be read or analysed, and are missing here.")
        analysed = list(self._analyse(tasks))
        sessions = [session for session, _ in analysed]
        for text in [*describe_passed_over(passed_over, [self.segments])[1], *map(str, self._errors)]:
            note(text)
        if not sessions and not self._errors:
            raise TonegraphError(f"{paths[0]} holds no status or utterance to report on")
        if sessions:
            recordings = [self._recording(*pair, finder, len(sessions) == 1) for pair in analysed]
            finder.check_all_used()
            for refusal in finder.refusals:
                note(str(refusal))
            page = render(sessions, self._embed(sessions, recordings), self._problems, self.keep_folders)
            with writing(self.output):
                write_whole(self.output, page)
            note("; ".join([f"wrote {self.output}", *self._advice(sessions, recordings)]))
        if self._errors:
            raise typer.Exit(1)

    def _check(self, files: Sequence[str]) -> None:
        check_not_input(self.output, filter(None, (*files, *self.audio, self.segments)))
        check_output(self.output, self.overwrite)
        recordings = [file for file in files if not is_log_file(file)]
        if (
            files
            and not recordings
            and (self.model.folder or self.segments or self.settings.changes_analysis)
        ):
            raise typer.BadParameter("a log holds finished results: report on its audio to analyse it anew")
        if self.audio and recordings == files and all(file_kind(file) == "file" for file in files):
            raise typer.BadParameter("--audio is for a log, and these are recordings: leave it out")
        if self.embed_audio:
            self._check_embedded_length(sum(map(self._length_s, recordings)))

    def _length_s(self, file: str) -> float:
        # A bad file is named when its turn comes.
        with suppress(TonegraphError):
            if file_kind(file) == "file":
                length_s = length_of(Path(file))
                return max(min(length_s, self.settings.end_s or length_s) - self.settings.start_s, 0)
        return 0

    def _check_embedded_length(self, seconds: float) -> None:
        if seconds > MAX_EMBEDDED_HOURS * 3600:
            raise TonegraphError(
                f"a page holds at most {MAX_EMBEDDED_HOURS} hours of audio, not {seconds / 3600:.1f}: "
                "leave out --embed-audio, and pick the files on the page"
            )

    def _analyse(self, tasks: Sequence[Task]) -> Iterator[tuple[Session, Task]]:
        # Hindsight reads a recording twice, which a pipe does not allow.
        hindsight = self.hindsight and not any(file_kind(task.path) == "pipe" for task in tasks)
        settings = replace(self.settings, hindsight=hindsight)
        replays = replay_each(tasks, self.model, settings, jobs=self.jobs, stop=threading.Event())
        with closing(replays):
            for number, (task, batches) in enumerate(zip(tasks, replays, strict=False), 1):
                events = self._events(task, batches, f"file {number} of {len(tasks)}")
                yield from ((session, task) for session in condense(events))

    def _events(self, task: Task, batches: Iterator[list[Event]], place: str) -> Iterator[Event]:
        """Every event that can be had, with progress on a terminal."""
        shown = ""
        try:
            for events in batches:
                yield from events
                if sys.stderr.isatty() and (times := list(filter(None, map(event_time, events)))):
                    shown = f"{place}: {clock(times[-1])}"
                    print(shown, end="\r", file=sys.stderr, flush=True)
        except FATAL:
            raise
        except TonegraphError as error:
            self._errors.append(error)
            self._problems.append(
                f"This report is incomplete: {Path(task.name).name} is damaged, or could not all be analysed."
            )
        finally:
            print(" " * len(shown), end="\r" if shown else "", file=sys.stderr)

    def _recording(self, session: Session, task: Task, finder: AudioFinder, alone: bool) -> Path | None:
        """The session's audio, from which its turns get their graphs."""
        path = Path(task.path)
        if is_log_file(path) or file_kind(task.path) == "pipe":
            return finder.attach(session, path, alone)
        from .utterance_graphs import add_graphs

        try:
            add_graphs(session, path, verify=False)
        except TonegraphError:
            # Damage that the analysis met, and named, must not cost the part before it.
            if not self._errors:
                raise
            return None
        return path

    def _embed(self, sessions: Sequence[Session], recordings: Sequence[Path | None]) -> dict[int, bytes]:
        if not self.embed_audio:
            return {}
        if not any(recordings):
            raise TonegraphError("there is no audio to embed: name the log's recording with --audio")
        from .embedded_audio import encode_opus

        wanted = {index: path for index, path in enumerate(recordings) if path and sessions[index].turns}
        self._check_embedded_length(sum(sessions[index].end - sessions[index].start for index in wanted))
        return {index: encode_opus(sessions[index], path) for index, path in wanted.items()}

    def _advice(self, sessions: Sequence[Session], recordings: Sequence[Path | None]) -> Iterator[str]:
        lacking = [s for s, path in zip(sessions, recordings, strict=True) if s.turns and not path]
        if lacking:
            others = f" and {len(lacking) - 1} more" if len(lacking) > 1 else ""
            yield f"no audio was found for {shown_name(lacking[0])}{others}: for graphs, add --audio FILE|DIR"
        if not self.keep_folders and len(set(map(shown_name, sessions))) < len({s.source for s in sessions}):
            yield "some recordings share a name: --keep-folders tells them apart on the page and in its CSV"
