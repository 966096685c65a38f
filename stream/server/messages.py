"""What the server and a worker say to each other: MessagePack, after four bytes of length."""

from typing import Any

import msgspec

from ..events import Event

HEADER_BYTES = 4


class Setup(msgspec.Struct, kw_only=True):
    """How a worker analyses. Only the server's owner chooses these. `speech` is a recording to time it on."""

    speech: str
    model: str | None = None
    device: str = "auto"
    alerts: list[str] = []
    features: bool = False
    uploads: bool = False


class Ready(msgspec.Struct):
    """A worker's first message: the seconds of speech that it analyses in one, or why it cannot."""

    speed: float = 0.0
    error: str | None = None


class Job(msgspec.Struct, array_like=True):
    """One session's part of a round. Its first has `options`; `lost_s` and `end` follow the audio."""

    session: str
    audio: bytes = b""
    options: dict[str, Any] | None = None
    lost_s: float = 0.0
    end: bool = False


class Result(msgspec.Struct, array_like=True):
    """A job's outcome. `frames_wanted` more would complete a hop. An error comes with a close code."""

    events: list[Event] = []
    frames_wanted: int = 0
    done: bool = False
    error: tuple[int, str] | None = None


def pack(message: object) -> bytes:
    """The message, ready for the pipe."""
    body = msgspec.msgpack.encode(message)
    return len(body).to_bytes(HEADER_BYTES) + body
