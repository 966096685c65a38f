"""Events in from any number of monitors, with what was lost on the way reported."""

import threading
import time
from collections import OrderedDict, deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, Self

import msgspec
import zmq

from ...core.errors import TonegraphError
from ..events import Event
from ..formats.read_log import MAX_EVENT_BYTES, decode_event
from .endpoints import DEFAULT_ENDPOINT, Endpoint, is_default, parse_endpoint
from .own_keys import own_subscriber_keys
from .sub_socket import Connection

_POLL_S = 0.1
_MAX_COUNTERS = 4_096
# One busy monitor may not keep the others waiting.
_MESSAGES_PER_TURN = 64


class Loss(msgspec.Struct):
    """`count` events of type `lost_type` never arrived from `session`, just before the next event."""

    type: ClassVar[str] = "loss"
    session: str
    source: str
    lost_type: str
    count: int


class Subscription:
    """Iterate over it with `for` or `async for`. Monitors may start late, stop and restart.

    `lost` counts the events missed since joining, and `malformed` the messages that were passed over.
    """

    def __init__(self, endpoints: Iterable[str], types: list[str], keys: Path | None) -> None:
        self.lost = 0
        self.malformed = 0
        self._ready: deque[Event | Loss] = deque()
        self._counters: OrderedDict[int, int] = OrderedDict()
        self._lock = threading.Lock()
        self._context = zmq.Context()
        self._poller = zmq.Poller()
        self._connections: list[Connection] = []
        self._closed = False
        try:
            for endpoint, folder in _routes(endpoints, keys):
                connection = Connection(self._context, endpoint, types, folder)
                self._connections.append(connection)
                self._poller.register(connection.socket, zmq.POLLIN)
        except BaseException:
            self.close()
            raise

    @property
    def endpoints(self) -> list[str]:
        """The monitors' addresses, in ZeroMQ's spelling."""
        return list(dict.fromkeys(connection.address for connection in self._connections))

    @property
    def refused(self) -> list[str]:
        """The endpoints whose last handshake failed: keys are missing, wrong or not on the allow-list."""
        admitted = {connection.address for connection in self._connections if not connection.refused}
        return [address for address in self.endpoints if address not in admitted]

    def receive(self, timeout_s: float) -> list[Event | Loss]:
        """What has arrived, or else the first to arrive within the timeout; empty if nothing does."""
        deadline = time.monotonic() + timeout_s
        while not self._ready and not self._closed:
            self._poll(min(_POLL_S, max(deadline - time.monotonic(), 0)))
            if time.monotonic() >= deadline:
                break
        return [self._ready.popleft() for _ in range(len(self._ready))]

    def close(self) -> None:
        """Disconnect. Iteration then ends, also in another thread."""
        self._closed = True
        with self._lock:
            self._context.destroy(linger=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event | Loss:
        while not self._ready:
            if self._closed:
                raise StopIteration
            self._poll(_POLL_S)
        return self._ready.popleft()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event | Loss:
        import asyncio

        while not self._ready:
            if self._closed:
                raise StopAsyncIteration
            # A thread, because zmq.asyncio does not work with Windows' default event loop.
            await asyncio.to_thread(self._poll, _POLL_S)
        return self._ready.popleft()

    def _poll(self, timeout_s: float) -> None:
        with self._lock:
            if self._closed:
                return
            self._poller.poll(round(timeout_s * 1000))
            for connection in self._connections:
                for frames in connection.messages(_MESSAGES_PER_TURN):
                    self._take(frames)

    def _take(self, frames: list[zmq.Frame]) -> None:
        try:
            if len(frames) != 2 or len(frames[1]) > MAX_EVENT_BYTES:
                raise TonegraphError("not a topic and an event")
            event = decode_event(frames[1].bytes)
        except TonegraphError:
            self.malformed += 1
            return
        if event is None:
            return
        counter = hash((event.session, event.type))
        missed = event.seq - self._counters.pop(counter, event.seq) - 1
        self._counters[counter] = event.seq
        if len(self._counters) > _MAX_COUNTERS:
            self._counters.popitem(last=False)
        if missed > 0:
            self.lost += missed
            self._ready.append(Loss(event.session, event.source, event.type, missed))
        self._ready.append(event)


def _routes(endpoints: Iterable[str], keys: Path | None) -> list[tuple[Endpoint, Path | None]]:
    """Each connection to make, with its keys. A monitor admits at most one of those to its address."""
    routes = []
    for text in endpoints:
        endpoint = parse_endpoint(text)
        routes.append((endpoint, own_subscriber_keys() if keys is None and is_default(text) else keys))
        # The default address may hold this user's private monitor as well as anyone's plain one.
        if keys is None and endpoint == parse_endpoint(DEFAULT_ENDPOINT):
            with suppress(TonegraphError):
                routes.append((endpoint, own_subscriber_keys()))
    return list(dict.fromkeys(routes))


def subscribe(
    *endpoints: str, types: str | Iterable[str] = (), keys: str | Path | None = None
) -> Subscription:
    """Follow the monitors at `endpoints`; by default, this user's `tonegraph live` and nobody else's.

    `types` picks event types, all by default. `keys` is this subscriber's folder from `tonegraph keys`.
    """
    wanted = [types] if isinstance(types, str) else list(types)
    return Subscription(endpoints or [DEFAULT_ENDPOINT], wanted, None if keys is None else Path(keys))
