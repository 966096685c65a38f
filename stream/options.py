"""How a recording or a call is analysed. The API, replay and evaluation all pass these options on."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from ..core.errors import TonegraphError
from .formats.read_log import MAX_TIME_S
from .segments.segment import Segment

# Options are checked before NumPy and the model load.
if TYPE_CHECKING:
    from .speakers.profiles import Voice

type Baselines = str | os.PathLike[str] | Voice | Sequence[str | os.PathLike[str] | Voice]
MAX_SPEAKERS = 64


@dataclass(frozen=True, kw_only=True)
class StreamOptions:
    """docs/api.md describes each. Raises TonegraphError for a value that no input could honour."""

    speakers: int | str = "auto"
    baseline: Baselines = "auto"
    channel: int | None = None
    split_channels: bool = False
    start_s: float = 0.0
    alerts: Sequence[str] = ()
    features: bool = False
    segments: Sequence[Segment] | None = None

    def __post_init__(self) -> None:
        counted = str(self.speakers).isdecimal() and 1 <= int(self.speakers) <= MAX_SPEAKERS
        if not counted and self.speakers != "auto":
            raise TonegraphError(
                f"cannot track {self.speakers!r} speakers: give auto, or a number from 1 to {MAX_SPEAKERS}"
            )
        if "off" in self.baselines and any(other != "off" for other in self.baselines):
            raise TonegraphError("--baseline off cannot be combined with another baseline: choose one")
        if self.channel is not None and not str(self.channel).isdecimal():
            raise TonegraphError(f"there is no channel {self.channel!r}: give its number, counted from 1")
        if not 0 <= self.start_s <= MAX_TIME_S:
            raise TonegraphError(
                f"cannot start at {self.start_s} s: give seconds into the recording, 0 to {MAX_TIME_S:g}"
            )
        # NumPy's scalars would reach events, which could then not be written.
        plain = {
            "speakers": int(self.speakers) if counted else "auto",
            "channel": None if self.channel is None else int(self.channel),
            "split_channels": bool(self.split_channels),
            "start_s": float(self.start_s),
            "alerts": (self.alerts,) if isinstance(self.alerts, str) else tuple(self.alerts or ()),
            "features": bool(self.features),
        }
        for name, value in plain.items():
            object.__setattr__(self, name, value)

    @property
    def baselines(self) -> list[str | os.PathLike[str] | Voice]:
        """`baseline`, as a list."""
        # Exactly these types: a Voice is a tuple too.
        many = type(self.baseline) in (list, tuple, set)
        return list(self.baseline) if many else [self.baseline]  # type: ignore[arg-type, list-item]

    def keywords(self) -> dict[str, Any]:
        """For `Monitor.stream`. A subclass's own fields are left out."""
        return {field.name: getattr(self, field.name) for field in fields(StreamOptions)}
