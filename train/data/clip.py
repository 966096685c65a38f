"""One labelled stretch of a recording."""

from dataclasses import dataclass, field
from pathlib import Path

from ...core.arrays import Array
from ...core.timing import RATE

TRACE_STEP_S = 0.1


@dataclass(frozen=True, eq=False)
class Clip:
    """A recording, or its part from `start` to `end` in seconds, and what is known about it."""

    path: Path
    # "corpus/speaker", the same however the corpus was given. A user's speakers are "own/NAME".
    speaker: str
    label: str | None = None
    targets: dict[str, float] = field(default_factory=dict)
    # Continuous ratings, one value every TRACE_STEP_S from the clip's start. `targets` holds their means.
    traces: dict[str, Array] = field(default_factory=dict)
    start: float | None = None
    end: float | None = None
    split: str | None = None
    # A manifest's other columns as text, by lower-case name.
    extra: dict[str, str] = field(default_factory=dict)

    @property
    def corpus(self) -> str:
        """The name of the corpus that the speaker belongs to."""
        return self.speaker.partition("/")[0]

    def audio(self, rate: int = RATE) -> Array:
        """The clip as mono float32. Raises TonegraphError if it cannot be decoded."""
        from ...stream.replay.decoder import read_audio

        return read_audio(self.path, rate, self.start, self.end)
