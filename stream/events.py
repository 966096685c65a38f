"""The wire contract. Fields may be added, never renamed; readers ignore what they do not know."""

from typing import Any

import msgspec

VERSION = 1
UNCERTAIN = "uncertain"


class BaseEvent(msgspec.Struct, kw_only=True, tag_field="type"):
    """What every event carries."""

    v: int = VERSION
    session: str
    seq: int
    source: str
    unix_time: float | None = None

    @property
    def type(self) -> str:
        """The event's ZeroMQ topic."""
        return str(self.__struct_config__.tag)


class ModelVerdict(msgspec.Struct):
    """One model's own prediction."""

    emotion: str | None
    probabilities: dict[str, float]


class Estimate(BaseEvent, kw_only=True):
    """How a stretch of one speaker's voice sounds."""

    start: float
    end: float
    utterance: int
    speaker: str
    speaker_name: str | None = None
    channel: int | None = None
    emotion: str | None
    confidence: float | None
    probabilities: dict[str, float]
    dimensions: dict[str, float] = {}
    models: dict[str, ModelVerdict] = {}
    baseline: str = "none"


class Update(Estimate, kw_only=True, tag="update"):
    """The provisional estimate, every 200 ms while someone speaks."""


class Utterance(Estimate, kw_only=True, tag="utterance"):
    """The final estimate, which closes a run of updates."""

    features: dict[str, float] = {}
    embedding: list[float] | None = None
    text: str | None = None


class Moments(msgspec.Struct):
    """The first four moments of one graph measure."""

    mean: float
    std: float
    skewness: float
    kurtosis: float


class Motif(BaseEvent, kw_only=True, tag="motif"):
    """A speaker's graph measures over their recent utterances."""

    speaker: str
    speaker_name: str | None = None
    channel: int | None = None
    utterances: int
    moments: dict[str, Moments]
    baseline_distance: float | None = None
    baseline_settled: float | None = None


class Alert(BaseEvent, kw_only=True, tag="alert"):
    """One speaker has kept sounding as `rule` says since `start`, or has stopped."""

    rule: str
    state: str
    speaker: str
    speaker_name: str | None = None
    channel: int | None = None
    start: float
    end: float


class Mark(BaseEvent, kw_only=True, tag="mark"):
    """A moment that the user marked."""

    time: float


class ModelIdentity(msgspec.Struct):
    """Which bundle made the estimates."""

    name: str
    hash: str


class Status(BaseEvent, kw_only=True, tag="status"):
    """The monitor's health: first, on change, and five times a second when live."""

    state: str
    time: float
    level_db: float | None = None
    dropped_s: float = 0.0
    model: ModelIdentity
    labels: list[str]
    device: str | None = None
    clipping: bool = False
    clipped_s: float = 0.0
    lag_s: float | None = None
    duration_s: float | None = None
    message: str | None = None
    version: str | None = None
    settings: dict[str, Any] | None = None


Event = Update | Utterance | Motif | Status | Alert | Mark

_encoder = msgspec.json.Encoder()


def encode(event: Event) -> bytes:
    """The event as one line of UTF-8 JSON, without the line ending."""
    return _encoder.encode(event)
