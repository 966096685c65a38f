"""A server on a thread of its own, for code that is not asynchronous."""

import asyncio
import errno
import socket
import ssl
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from ...core.errors import TonegraphError
from ..events import Event
from .access import Access
from .app import Server
from .hub import Hub, Outlet
from .limits import Limits
from .messages import Setup
from .pool import Pool


@dataclass(kw_only=True)
class BackgroundServer:
    """A context manager. Leaving it flushes every session. The model loads with `load`, or on first use."""

    listener: socket.socket
    access: Access
    setup: Setup
    pages: Mapping[str, bytes]
    note: Callable[[str], None]
    workers: int = 1
    limits: Limits = Limits()  # noqa: RUF009
    tls: ssl.SSLContext | None = None
    outlets: Sequence[Outlet] = ()

    def __enter__(self) -> Self:
        host, port = self.listener.getsockname()[:2]
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = f"{'https' if self.tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"
        self._began = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=[self._run()], name="server", daemon=True)
        self._thread.start()
        self._began.wait()
        return self

    def __exit__(self, *_: Any) -> None:
        if self.alive:
            self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    @property
    def alive(self) -> bool:
        """Whether it is still serving."""
        return self._thread.is_alive()

    @property
    def link(self) -> str:
        """The dashboard's address, with the token."""
        return f"{next(iter(self.access.public_urls), self.url)}/?token={quote(self.access.token, safe='')}"

    def load(self) -> Future[None]:
        """Start the workers. The future raises TonegraphError if they cannot start."""
        return asyncio.run_coroutine_threadsafe(self.pool.start(), self._loop)

    def publish(self, events: list[Event]) -> None:
        """Show events that were made elsewhere, and return once they are taken."""

        async def publish() -> None:
            self.pool.hub.publish(events)

        if events:
            asyncio.run_coroutine_threadsafe(publish(), self._loop).result()

    async def _run(self) -> None:
        try:
            self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
            self.pool = Pool(self.setup, self.workers, self.limits, Hub(self.outlets), self.note)
        finally:
            self._began.set()
        await Server(self.pool, self.access, self.pages).run(self.listener, self.tls, self._stop)


def listen_on(host: str, port: int) -> socket.socket:
    """A listening socket. Port 0 is any free one."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        in_use = getattr(error, "errno", None) == errno.EADDRINUSE
        cause = "the port is in use; choose another" if in_use else getattr(error, "strerror", error)
        raise TonegraphError(f"cannot listen on {host}:{port}: {cause}") from None


def load_certificate(certificate: Path, key: Path | None) -> ssl.SSLContext:
    """From PEM files. The key may be in the certificate's file."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        is_pem = isinstance(error, ssl.SSLError)
        cause = "give a PEM certificate and its key, with no passphrase" if is_pem else error.strerror
        raise TonegraphError(f"cannot use {certificate}{f' and {key}' if key else ''}: {cause}") from None
    return context
