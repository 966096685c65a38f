"""ZeroMQ endpoints as people type them, checked before any socket sees them."""

import ipaddress
import re
import sys
from typing import NamedTuple

from ...core.errors import TonegraphError

# The default address, under keys that only this user has.
DEFAULT_ENDPOINT = "default"
DEFAULT_ADDRESS = "tcp://127.0.0.1:5556"
_TCP = re.compile(r"(?:tcp://)?(?:(\[[0-9a-f:.]+\]|[\w.-]+|\*):)?(\d{1,5}|\*)", re.ASCII | re.IGNORECASE)


class Endpoint(NamedTuple):
    """An address in ZeroMQ's spelling, and whether only this machine can reach it."""

    address: str
    local: bool

    @property
    def ipv6(self) -> bool:
        return self.address.startswith("tcp://[")


def is_default(text: str) -> bool:
    """Whether this is the endpoint that only the user's own programs share."""
    return text.strip().lower() == DEFAULT_ENDPOINT


def parse_endpoint(text: str) -> Endpoint:
    """Accept tcp://HOST:PORT, HOST:PORT, PORT, ipc://PATH or "default"."""
    text = text.strip()
    if is_default(text):
        return Endpoint(DEFAULT_ADDRESS, local=True)
    if text.startswith("ipc://") and len(text) > len("ipc://"):
        if sys.platform == "win32":
            raise TonegraphError(f"ZeroMQ has no ipc:// on Windows; write an endpoint like {DEFAULT_ADDRESS}")
        return Endpoint(text, local=True)
    match = _TCP.fullmatch(text)
    if match is None or (match[2] != "*" and int(match[2]) > 65_535):
        raise TonegraphError(f"{text!r} is not an endpoint; write one like {DEFAULT_ADDRESS}")
    host = (match[1] or "localhost").lower()
    host = "127.0.0.1" if host == "localhost" else host
    try:
        local = ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        local = False
    return Endpoint(f"tcp://{host}:{match[2]}", local)
