"""One SUB socket to one monitor, which connects again whatever ended the last connection."""

import time
from collections.abc import Iterator
from pathlib import Path

import zmq
from zmq.utils.monitor import parse_monitor_message

from ...core.errors import TonegraphError
from .encryption import secure_client
from .endpoints import Endpoint

# libzmq hangs up on a frame beyond this, before it takes any memory.
MAX_FRAME_BYTES = 1 << 25
_REDIAL_S = 0.3
_FAILED_HANDSHAKE = (
    zmq.EVENT_HANDSHAKE_FAILED_AUTH
    | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
    | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
)
_WATCHED = (
    _FAILED_HANDSHAKE | zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED
)
# A monitor that is closing can fail one handshake without meaning it.
_REFUSALS = 3


class Connection:
    """libzmq reconnects after a monitor restarts, but not after an oversized frame or a refused key."""

    def __init__(self, context: zmq.Context, endpoint: Endpoint, types: list[str], keys: Path | None) -> None:
        self.address = endpoint.address
        self.socket = socket = context.socket(zmq.SUB)
        socket.maxmsgsize = MAX_FRAME_BYTES
        socket.ipv6 = endpoint.ipv6
        # Notices a remote machine that went away without closing the connection.
        socket.tcp_keepalive = 1
        socket.tcp_keepalive_idle = socket.tcp_keepalive_intvl = 5
        if keys is not None:
            secure_client(socket, keys)
        for topic in types or [""]:
            socket.subscribe(topic)
        self._notices = socket.get_monitor_socket(_WATCHED)
        # A full queue of notices would block libzmq's I/O thread.
        self._notices.rcvhwm = 0
        self._abandoned_at: float | None = None
        self._failed_handshakes = 0
        try:
            socket.connect(self.address)
        except zmq.ZMQError:
            raise TonegraphError(
                f"cannot connect to {self.address}; name the monitor's host and port"
            ) from None

    @property
    def refused(self) -> bool:
        """Whether something is listening there, and keeps turning us away."""
        return self._failed_handshakes >= _REFUSALS

    def messages(self, limit: int) -> Iterator[list[zmq.Frame]]:
        """Up to `limit` messages that have arrived. Never waits."""
        for _ in range(limit):
            if not _readable(self.socket):
                self._keep_connected()
                return
            yield self.socket.recv_multipart(copy=False)

    def _keep_connected(self) -> None:
        while _readable(self._notices):
            notice = parse_monitor_message(self._notices.recv_multipart())["event"]
            if notice & _FAILED_HANDSHAKE:
                self._failed_handshakes += 1
            elif notice == zmq.EVENT_HANDSHAKE_SUCCEEDED:
                self._failed_handshakes = 0
            self._abandoned_at = time.monotonic() if notice == zmq.EVENT_DISCONNECTED else None
        if self._abandoned_at is not None and time.monotonic() - self._abandoned_at > _REDIAL_S:
            self._abandoned_at = None
            self.socket.disconnect(self.address)
            self.socket.connect(self.address)


def _readable(socket: zmq.Socket) -> bool:
    return bool(int(socket.get(zmq.EVENTS)) & zmq.POLLIN)
