"""Events out over ZeroMQ: a topic frame, then the event as JSON."""

import socket as sockets
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import zmq

from ...core.errors import TonegraphError
from ..events import Event, encode
from .encryption import secure_server
from .endpoints import DEFAULT_ADDRESS, DEFAULT_ENDPOINT, Endpoint, is_default, parse_endpoint
from .own_keys import own_monitor_keys

_POLL_MS = 100
_LINGER_S = 0.5
_MAX_SUBSCRIPTION_BYTES = 4_096


class Publisher:
    """A bound XPUB socket, for use by one thread.

    A subscriber that falls behind loses events, unless `lossless` is set: then `send` and `close` wait for
    it. Every wait ends once `cancelled()` is true. `keys` is the monitor's folder from `tonegraph keys`, and
    is required for an endpoint that other machines can reach. Without it, the default endpoint admits only
    this user's programs, and any other is plain.
    """

    def __init__(
        self,
        endpoint: str = DEFAULT_ENDPOINT,
        keys: str | Path | None = None,
        lossless: bool = False,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> None:
        target = parse_endpoint(endpoint)
        if keys is None and is_default(endpoint):
            keys = own_monitor_keys()
        if keys is None and not target.local:
            raise TonegraphError(
                f"{target.address} is open to other machines, which needs encryption; "
                f"make keys with `tonegraph keys` and pass --keys, or publish on {DEFAULT_ADDRESS}"
            )
        if lossless and not target.address.startswith("tcp://"):
            # libzmq discards what a slow subscriber has not yet read from a Unix socket that has closed.
            raise TonegraphError(
                f"{target.address} can lose a replay's last events; with --subscribers use {DEFAULT_ADDRESS}"
            )
        self._lossless = lossless
        self._cancelled = cancelled
        self._socket = socket = zmq.Context().socket(zmq.XPUB)
        socket.linger = -1 if lossless else round(_LINGER_S * 1000)
        socket.sndtimeo = _POLL_MS
        socket.maxmsgsize = _MAX_SUBSCRIPTION_BYTES
        socket.xpub_verbose = True
        socket.xpub_nodrop = lossless
        socket.ipv6 = target.ipv6
        try:
            if keys is not None:
                secure_server(socket, Path(keys))
            self._bind(target)
        except BaseException:
            self.close()
            raise
        self.endpoint = socket.get_string(zmq.LAST_ENDPOINT)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: Any) -> None:
        if kind is not None:
            self._lossless = False
        self.close()

    def wait_for(self, subscribers: int) -> None:
        """Return once this many connections have subscribed, to however many topics each."""
        peers = set()
        while not self._cancelled():
            if self._socket.poll(_POLL_MS):
                frame = self._socket.recv(copy=False)
                if frame.bytes.startswith(b"\x01"):
                    peers.add(frame.get(zmq.SRCFD))
            # Only after a quiet moment, when the last subscriber's other topics have arrived too.
            elif len(peers) >= subscribers:
                return

    def send(self, events: Iterable[Event]) -> None:
        """Publish the events in order."""
        for event in events:
            while not self._try_send(event):
                if self._cancelled():
                    self._socket.xpub_nodrop = False
        # Subscription notices would pile up if nobody read them.
        while int(self._socket.get(zmq.EVENTS)) & zmq.POLLIN:
            self._socket.recv()

    def close(self) -> None:
        """Deliver what is queued, and release the endpoint."""
        self._socket.close()
        # term() cannot be interrupted on every platform, so another thread waits in it.
        closing = threading.Thread(target=self._socket.context.term, name="publisher-close", daemon=True)
        closing.start()
        closing.join(_LINGER_S + _POLL_MS / 1000)
        while closing.is_alive() and self._lossless and not self._cancelled():
            closing.join(_POLL_MS / 1000)

    def _try_send(self, event: Event) -> bool:
        with suppress(zmq.Again):
            self._socket.send(event.type.encode(), zmq.SNDMORE)
            self._socket.send(encode(event))
            return True
        return False

    def _bind(self, target: Endpoint) -> None:
        if target.address.startswith("ipc://"):
            _check_ipc_path(Path(target.address.removeprefix("ipc://")))
        try:
            self._socket.bind(target.address)
        except zmq.ZMQError as error:
            in_use = error.errno == zmq.EADDRINUSE
            cause = (
                "the port is in use, perhaps by another monitor" if in_use else zmq.strerror(error.errno or 0)
            )
            raise TonegraphError(
                f"cannot publish on {target.address}: {cause}; give --publish another endpoint, or off"
            ) from None


def _check_ipc_path(path: Path) -> None:
    """libzmq deletes whatever is at an ipc path, a running monitor's socket too."""
    if path.exists() and not path.is_socket():
        raise TonegraphError(f"{path} exists and is not a socket; publish on another path")
    if path.exists():
        with sockets.socket(sockets.AF_UNIX) as probe:
            if probe.connect_ex(str(path)) == 0:
                raise TonegraphError(f"{path} is in use, perhaps by another monitor; publish on another path")
