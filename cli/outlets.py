"""Where a command's events go: ZeroMQ, OSC, LSL, the page, files, and the terminal."""

import math
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Self

import typer

from ..stream.events import Event
from ..stream.formats.writer import TABLES, check_output, format_named, format_of, open_writer
from ..stream.network.endpoints import DEFAULT_ENDPOINT
from ..stream.outlet_thread import OutletThread
from .process.signals import INTERRUPTED, signalled
from .stdout_outlet import StdoutOutlet, choose_display

if TYPE_CHECKING:
    from ..stream.network.publisher import Publisher
    from .web_outlet import Page

_STDOUT = "-"
_SUMMARY_ROWS = ("speaker", "recording")
# How long an outlet that takes nothing may delay an interrupted run.
_GRACE_S = 2.0
# An outlet that took events this recently is busy with a burst, not stalled.
_BUSY_S = 0.5


@dataclass(kw_only=True)
class Outlets:
    """A context manager whose fields are the options of the same names.

    Sockets open on entry. Files and the screen open with the first events, so a run that fails before it has
    anything to say leaves no trace. Whatever can block has a thread and a queue of its own.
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
    # A recording can wait for an outlet whose queue is full. A microphone cannot.
    wait: bool = True
    # The caller writes results too, which a closed stdout must not cut short.
    stores_results: bool = False

    def __enter__(self) -> Self:
        self._sinks: list[Callable[[list[Event]], None]] = []
        self._threads: list[OutletThread] = []
        self._lock = threading.RLock()
        self._started = self._interrupted = False
        self._publisher: Publisher | None = None
        self._page: Page | None = None
        self.display = choose_display(self.stdout_format, str(self.rows))
        self.display.on_mark = lambda mark: self.send([mark])
        self._check_outputs()
        self._stack = ExitStack()
        with ExitStack() as on_failure:
            on_failure.push(self)
            self._open_sockets()
            on_failure.pop_all()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._interrupted = kind is KeyboardInterrupt or getattr(error, "exit_code", None) == INTERRUPTED
        for thread in self._threads:
            thread.finish()
        try:
            self._stack.__exit__(kind, error, traceback)
        finally:
            # These hold the stream, and soxr complains at exit of a resampler that a cycle has kept.
            self.display.on_quit, self.display.on_calibrate = lambda: None, None

    def _open_sockets(self) -> None:
        if endpoint := self._endpoint():
            from ..stream.network.publisher import Publisher

            self._publisher = Publisher(endpoint, self.keys, self.subscribers > 0, self._cancelled)
            self._stack.enter_context(self._publisher)
            if not self.subscribers:
                self._sinks.append(self._publisher.send)
        for target in self.osc or ():
            from ..stream.network.osc import OscSender

            osc = OscSender(target)
            self._add_thread(f"OSC to {target}", osc.send, osc.close)
        if self.lsl:
            from ..stream.network.lsl import LslSender

            lsl = LslSender(self.note)
            self._add_thread("LSL", lsl.send, lsl.close)
        if self.web or self.web_port is not None:
            from .web_outlet import Page

            self._page = self._stack.enter_context(Page(self.web_port, self.model, self.alerts, self.note))
            self._stack.push(self._keep_page_open)
            self._add_thread("the page", self._page.send)
            self.note(f"the page is at {self._page.link}")

    @property
    def files(self) -> list[Path]:
        """The outputs other than -, which is stdout."""
        return [path for path in self.output or () if str(path) != _STDOUT]

    @property
    def stdout_format(self) -> str | None:
        """What stdout gets from --json, from --output -, or from --format with no --output."""
        if str(self.rows) in _SUMMARY_ROWS and not (
            self.output or self.format or self.json or self.stores_results
        ):
            return "csv"
        asked = len(self.files) < len(self.output) if self.output else self.format is not None
        named = format_named(self.format or "jsonl") if asked else None
        if self.json and named not in (None, "jsonl"):
            raise typer.BadParameter(f"--json and --format {named} both print on stdout; add --output FILE")
        return "jsonl" if self.json else named

    def _check_outputs(self) -> None:
        formats = {self.stdout_format, *(format_of(path, self.format) for path in self.files)}
        if str(self.rows) in _SUMMARY_ROWS and not (formats & TABLES or self.stores_results):
            raise typer.BadParameter(f"only a table has --rows {self.rows}: add --output FILE.csv")
        if self.stdout_format == "parquet" and sys.stdout.isatty():
            raise typer.BadParameter("Parquet is not for a terminal: add --output FILE.parquet")
        for path in self.files:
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
        with self._lock:
            if self._started:
                return
            self._started = True
            for path in self.files:
                writer = open_writer(path, self.format, str(self.rows), self.overwrite)
                self._add_thread(str(path), writer.write, writer.close)
            if self._publisher is not None and self.subscribers:
                self.note(f"waiting for {self.subscribers} subscriber(s) on {self._publisher.endpoint}")
                self._publisher.wait_for(self.subscribers)
                self._add_thread("a subscriber", self._publisher.send)
            self._open_stdout()
            if self._page is not None and sys.stdout.isatty():
                self.display.hint(self._page.link, lasting=True)

    def send(self, events: Sequence[Event]) -> None:
        """Pass events to every outlet, the most urgent first. Any thread may call this."""
        if events:
            batch = list(events)
            with self._lock:
                self.start()
                for sink in self._sinks:
                    sink(batch)

    def note(self, message: str) -> None:
        """Tell the user something on stderr, without disturbing the screen."""
        self.display.note(message)

    def progress(self, done: int, total: int) -> None:
        """Say how many files of a batch are finished."""
        self.display.progress(done, total)

    def _cancelled(self) -> bool:
        return self._interrupted or signalled()

    def _new_thread(
        self, name: str, write: Callable[[list[Event]], None], close: Callable[[], None] = lambda: None
    ) -> OutletThread:
        thread = OutletThread(
            name,
            write,
            self.note,
            close,
            lambda: math.inf if self.wait and not self._cancelled() else _BUSY_S,
        )
        self._threads.append(thread)
        self._sinks.append(thread.put)
        return thread

    def _add_thread(
        self, name: str, write: Callable[[list[Event]], None], close: Callable[[], None] = lambda: None
    ) -> None:
        self._stack.callback(self._join, self._new_thread(name, write, close))

    def _join(self, thread: OutletThread) -> bool:
        try:
            return thread.join(lambda: _GRACE_S if self._cancelled() else math.inf)
        except KeyboardInterrupt:
            self._interrupted = True
            raise

    def _open_stdout(self) -> None:
        published = self.subscribers or self._endpoint() not in (None, DEFAULT_ENDPOINT)
        others = self.files or self.stores_results or published or self.osc or self.lsl or self._page
        stdout = StdoutOutlet(self.display, alone=not others)
        thread = self._new_thread("stdout", stdout.write)

        def close(_kind: object, error: BaseException | None, _traceback: object) -> None:
            ended = False
            try:
                ended = self._join(thread)
            except Exception as failure:
                ended, error = True, failure
                raise
            finally:
                stdout.close(error) if ended else stdout.abandon()

        self._stack.push(close)

    def _keep_page_open(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._page is not None and self.wait and self._started and kind is None and not self._cancelled():
            self._page.stay_until_interrupted()
