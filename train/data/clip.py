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
    # Counted from 1. None mixes the channels.
    channel: int | None = None
    # The file's and the speaker's name as a manifest wrote them.
    listed_as: tuple[str, str] | None = None

    @property
    def corrected(self) -> bool | None:
        """Whether the user changed the model's label in our own CSV. None for a clip from elsewhere."""
        mark = self.extra.get("corrected")
        return None if not mark else mark.lower() not in ("0", "0.0", "false", "no")

    @property
    def corpus(self) -> str:
        """The name of the corpus that the speaker belongs to."""
        return self.speaker.partition("/")[0]

    def audio(self, rate: int = RATE) -> Array:
        """The clip as mono float32. Raises TonegraphError if it cannot be decoded."""
        from ...stream.replay.decoder import read_audio

        return read_audio(self.path, rate, self.start, self.end, channel=self.channel)
