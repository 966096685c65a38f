"""CURVE encryption with an allow-list. Keys are ZeroMQ certificates, in one folder per machine:

FOLDER/monitor/server.key_secret, FOLDER/monitor/allowed/NAME.key
FOLDER/NAME/client.key_secret, FOLDER/NAME/server.key
"""

import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import zmq
from zmq.auth import load_certificate
from zmq.utils import z85

from ...core.errors import TonegraphError
from ...models.atomic_write import write_private

MONITOR_FOLDER = "monitor"
_MAX_CERTIFICATE_BYTES = 16_384


def create_keys(folder: Path, clients: Sequence[str]) -> None:
    """Make the monitor's keys unless it has some, and allowed keys for each new client."""
    monitor = folder / MONITOR_FOLDER
    for name in clients:
        if not re.fullmatch(r"\w[\w-]{0,59}", name) or name.lower() == MONITOR_FOLDER:
            raise TonegraphError(
                f"{name!r} cannot name a subscriber; use another word of letters, digits or -"
            )
        if (folder / name).exists() or (monitor / "allowed" / f"{name}.key").exists():
            raise TonegraphError(f"{name!r} already has keys in {folder}; give another subscriber name")
    if not (monitor / "server.key_secret").exists():
        _write_certificate(monitor / "server.key_secret", *zmq.curve_keypair())
    server_public, _ = _read_certificate(monitor / "server.key_secret")
    for name in dict.fromkeys(clients):
        public, secret = zmq.curve_keypair()
        _write_certificate(folder / name / "client.key_secret", public, secret)
        _write_certificate(folder / name / "server.key", server_public)
        _write_certificate(monitor / "allowed" / f"{name}.key", public)


def secure_server(socket: zmq.Socket, folder: Path) -> None:
    """Before binding: encrypt, and admit only the keys in `folder`/allowed until the context ends."""
    socket.curve_publickey, socket.curve_secretkey = _read_certificate(folder / "server.key_secret")
    if not _allowed_keys(folder):
        raise TonegraphError(f"{folder / 'allowed'} lists no subscriber; add one with `tonegraph keys`")
    socket.curve_server = True
    socket.zap_domain = b"tonegraph"
    # Without this handler CURVE admits any key. pyzmq's own raises on Windows unless Tornado is there.
    requests = socket.context.socket(zmq.REP)
    requests.linger = 0
    requests.bind("inproc://zeromq.zap.01")
    threading.Thread(target=_authenticate, args=(requests, folder), name="allow-list", daemon=True).start()


def secure_client(socket: zmq.Socket, folder: Path) -> None:
    """Before connecting: present the client's key, and trust only the monitor's."""
    socket.curve_publickey, socket.curve_secretkey = _read_certificate(folder / "client.key_secret")
    socket.curve_serverkey, _ = _read_certificate(folder / "server.key")


def _authenticate(requests: zmq.Socket, folder: Path) -> None:
    """Answer ZAP requests (ZeroMQ RFC 27). The list is read each time, so edits need no restart."""
    with requests, suppress(zmq.ContextTerminated):
        while True:
            version, request, _, _, _, mechanism, *credentials = requests.recv_multipart()
            admitted = mechanism == b"CURVE" and z85.encode(credentials[0]) in _allowed_keys(folder)
            requests.send_multipart([version, request, b"200" if admitted else b"400", b"", b"", b""])


def _allowed_keys(folder: Path) -> set[bytes]:
    keys = set()
    for path in folder.glob("allowed/*.key"):
        with suppress(TonegraphError, OSError):
            keys.add(_read_certificate(path)[0])
    return keys


def _read_certificate(path: Path) -> tuple[bytes, bytes]:
    """The public key, and the secret one of a .key_secret file."""
    if not path.is_file():
        raise TonegraphError(
            f"{path} is missing; of the folders that `tonegraph keys` makes, "
            f"a publisher takes '{MONITOR_FOLDER}' and a subscriber its own"
        )
    with suppress(ValueError, IndexError, KeyError, zmq.ZMQError):
        if path.stat().st_size <= _MAX_CERTIFICATE_BYTES:
            public, secret = load_certificate(path)
            if path.suffix == ".key_secret":
                if secret is not None and len(secret) == 40 and zmq.curve_public(secret) == public:
                    return public, secret
            elif re.fullmatch(b"[%s]{40}" % re.escape(z85.Z85CHARS), public):
                return public, b""
    raise TonegraphError(f"{path} is not a CURVE certificate; delete its set of keys, and make them again")


def _write_certificate(path: Path, public: bytes, secret: bytes | None = None) -> None:
    secret_line = b'    secret-key = "%s"\n' % secret if secret else b""
    write_private(path, b'metadata\ncurve\n    public-key = "%s"\n%s' % (public, secret_line))
