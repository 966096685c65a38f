"""Where a command's events go: ZeroMQ, OSC, files, and the terminal."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import typer

from ..stream.events import Event
from ..stream.formats.writer import check_output, format_named, format_of, new_formatter, open_writer
from ..stream.network.endpoints import DEFAULT_ENDPOINT
from .process.signals import signalled
from .ui.display import Display, Formatted, open_display

_STDOUT = "-"


@dataclass(kw_only=True)
class Outlets:
    """A context manager whose fields are the options of the same names.

    Sockets open on entry. Files and the screen open with the first events, so a run that fails before it has
    anything to say leaves no trace.
    """

    json: bool = False
    output: Sequence[Path] | None = None
    format: str | None = None
    rows: str = "utterance"
    overwrite: bool = False
    publish: str | None = None
    subscribers: int = 0
    keys: Path | None = None
    osc: Sequence[str] | None = None
    lsl: bool = False
    web: bool = False
    web_port: int | None = None
    # What the page's own microphone and dropped files are analysed with.
    model: str | None = None
    alerts: Sequence[str] | None = None

    def __enter__(self) -> Self:
        self._sinks: list[Callable[[list[Event]], None]] = []
        self._started = False
        self._publisher = None
        self.display = self._choose_display()
        self._check_outputs()
        with ExitStack() as stack:
            if endpoint := self._endpoint():
                from ..stream.network.publisher import Publisher

                self._publisher = Publisher(endpoint, self.keys, self.subscribers > 0, signalled)
                self._sinks.append(stack.enter_context(self._publisher).send)
            for target in self.osc or ():
                from ..stream.network.osc import OscSender

                self._sinks.append(stack.enter_context(OscSender(target)).send)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)

    @property
    def files(self) -> list[Path]:
        """The outputs other than -, which is stdout."""
        return [path for path in self.output or () if str(path) != _STDOUT]

    @property
    def stdout_format(self) -> str | None:
        """What stdout gets from --json, from --output -, or from --format with no --output."""
        asked = len(self.files) < len(self.output) if self.output else self.format is not None
        named = format_named(self.format or "jsonl") if asked else None
        if self.json and named not in (None, "jsonl"):
            raise typer.BadParameter(f"--json and --format {named} both print on stdout; add --output FILE")
        return "jsonl" if self.json else named

    def _choose_display(self) -> Display:
        format = self.stdout_format
        return Formatted(new_formatter(format, str(self.rows))) if format else open_display()

    def _check_outputs(self) -> None:
        for path in self.files:
            format_of(path, self.format)
            check_output(path, self.overwrite)
        if len({path.resolve() for path in self.files}) < len(self.files):
            raise typer.BadParameter("the same file is given twice", param_hint="--output")

    def _endpoint(self) -> str | None:
        if self.publish is not None and self.publish.lower() == "off":
            if self.subscribers:
                raise typer.BadParameter("--subscribers needs an endpoint, and --publish is off")
            return None
        return self.publish or (DEFAULT_ENDPOINT if self.subscribers else None)

    def start(self) -> None:
        """Open the files and the screen now, and wait for subscribers. The first `send` does this too."""
        if self._started:
            return
        self._started = True
        for path in self.files:
            writer = open_writer(path, self.format, str(self.rows), self.overwrite)
            self._sinks.append(self._stack.enter_context(writer).write)
        if self._publisher is not None and self.subscribers:
            self.note(f"waiting for {self.subscribers} subscriber(s) on {self._publisher.endpoint}")
            self._publisher.wait_for(self.subscribers)
        self._sinks.append(self._stack.enter_context(self.display).show)

    def send(self, events: Sequence[Event]) -> None:
        """Pass events to every outlet, the most urgent first."""
        if events:
            self.start()
            batch = list(events)
            for sink in self._sinks:
                sink(batch)

    def note(self, message: str) -> None:
        """Tell the user something on stderr, without disturbing the screen."""
        self.display.note(message)

    def progress(self, done: int, total: int) -> None:
        """Say how many files of a batch are finished."""
        self.display.progress(done, total)
