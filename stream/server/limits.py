"""What a client may ask of the server, and how it is told no."""

from dataclasses import dataclass

MAX_MESSAGE_BYTES = 1 << 20
MAX_MESSAGES_PER_S = 500
MAX_UNREAD_BYTES = 16 << 20
MAX_CHANNELS = 8
MAX_RATE = 192_000
MAX_READERS = 100
MAX_UPLOADS_PER_WORKER = 8
MAX_UPLOAD_S = 600

# WebSocket close codes, from RFC 6455 and IANA's registry.
NORMAL, GOING_AWAY, MALFORMED, POLICY, TOO_BIG, INTERNAL, TRY_LATER = 1000, 1001, 1007, 1008, 1009, 1011, 1013


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The limits that `serve` has options for. With no `sessions`, each worker measures what it can carry."""

    sessions: int | None = None
    upload_mb: int = 100
    idle_s: float = 30.0
    ahead_s: float = 600.0


class Refusal(Exception):
    """Ends one client's session, with a close code and a reason for a person."""

    def __init__(self, code: int, reason: str) -> None:
        super().__init__(reason)
        self.code, self.reason = code, reason
