"""Where a command's events go: ZeroMQ, OSC, files, and the terminal."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ..stream.events import Event
from .ui.display import Display, open_display


@dataclass(kw_only=True)
class Outlets:
    """A context manager whose fields are the options of the same names.

    Sockets open on entry. Files and the screen open with the first events, so a run that fails before it has
    anything to say leaves no trace. `actions` maps a key to its caption and its function.
    """

    json: bool = False
    output: Sequence[Path] | None = None
    format: str | None = None
    rows: str = "utterance"
    overwrite: bool = False
    publish: str | None = None
    subscribers: int = 0
    keys: Path | None = None
    osc: str | None = None
    actions: Mapping[str, tuple[str, Callable[[], None]]] = field(default_factory=dict)

    def __enter__(self) -> Self:
        self._sinks: list[Callable[[list[Event]], None]] = []
        self._started = False
        self._publisher = None
        self.display: Display = open_display(self.json, self.actions)
        with ExitStack() as stack:
            if self.publish not in (None, "off") or self.subscribers:
                from ..stream.publisher import DEFAULT_ENDPOINT, Publisher

                self._publisher = Publisher(self.publish or DEFAULT_ENDPOINT, self.keys, self.subscribers > 0)
                self._sinks.append(stack.enter_context(self._publisher).send)
            if self.osc is not None:
                from ..stream.osc import OscSender

                self._sinks.append(stack.enter_context(OscSender(self.osc)).send)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)

    def start(self) -> None:
        """Open the files and the screen now, and wait for subscribers. The first `send` does this too."""
        if self._started:
            return
        self._started = True
        for path in self.output or ():
            from ..stream.writers.open import open_writer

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
