"""--web: the dashboard for what a command hears. `serve` builds on the same parts."""

import os
import secrets
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import typer

from ..core.errors import TonegraphError
from ..stream.events import Event
from ..stream.server.access import Access
from ..stream.server.background import BackgroundServer, listen_on
from ..stream.server.messages import Setup
from .process.signals import finish_on_signal
from .ui.text import say
from .web.pages import render

_DEFAULT_PORT = 8765
# What a worker times itself on.
SPEECH = str(Path(__file__).with_name("demo.opus"))


def choose_token(given: str | None = None) -> str:
    """The user's, or a new one."""
    return given or os.environ.get("TONEGRAPH_TOKEN") or secrets.token_urlsafe(24)


def tell_user(message: str) -> None:
    """One line on stderr, if that is still open."""
    with suppress(OSError):
        say(f"tonegraph: {message}", sys.stderr)


def wait_for_signal(server: BackgroundServer, meanwhile: Callable[[], None] = lambda: None) -> None:
    """Return at Ctrl-C or SIGTERM, which is how a server is meant to end."""
    stopping = threading.Event()
    with suppress(typer.Exit), finish_on_signal(stopping.set):
        # Windows does not interrupt a wait.
        while not stopping.wait(0.1):
            if not server.alive:
                raise TonegraphError("the server stopped")
            meanwhile()


class Page(BackgroundServer):
    """A server on loopback, where every path needs the token. With no port, the usual one if it is free."""

    def __init__(
        self,
        port: int | None = None,
        model: str | None = None,
        alerts: Sequence[str] | None = None,
        note: Callable[[str], None] = tell_user,
    ) -> None:
        try:
            listener = listen_on("127.0.0.1", _DEFAULT_PORT if port is None else port)
        except TonegraphError:
            if port is not None:
                raise
            listener = listen_on("127.0.0.1", 0)
        super().__init__(
            listener=listener,
            access=Access(choose_token(), always_token=True),
            setup=Setup(speech=SPEECH, model=model and str(model), alerts=list(alerts or ())),
            pages=render(),
            note=note,
        )

    def send(self, events: Sequence[Event]) -> None:
        """Show events."""
        self.publish(list(events))

    def stay_until_interrupted(self) -> None:
        """Keep a finished run on the page."""
        self.note(f"finished; the page stays at {self.link} until Ctrl-C")
        wait_for_signal(self)
