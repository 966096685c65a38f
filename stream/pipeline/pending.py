"""What a channel reports, before ids and sequence numbers are given. Times are sample counts."""

from dataclasses import dataclass

from ...core.arrays import Array
from ...models.interface import Prediction
from ..segments.segment import Segment
from ..speakers.state import MotifSummary, Speaker


@dataclass(slots=True)
class Ending:
    """What is known only when an utterance is over."""

    features: dict[str, float]
    embedding: Array | None
    # None without speech.
    motif: MotifSummary | None
    # The user's own segment, and its place among theirs.
    segment: Segment | None = None
    index: int = 0


@dataclass(slots=True)
class PendingEstimate:
    """An update, or with `ending` an utterance. `at`, the sample that decided it, gives its order."""

    at: int
    start: int
    end: int
    # The index of the channel that was analysed, and the number that events show.
    channel_index: int
    channel: int | None
    speaker: Speaker
    name: str | None
    baseline: str
    prediction: Prediction
    # The index of the label to show; None is `uncertain`.
    label: int | None
    ending: Ending | None = None


@dataclass(slots=True)
class PendingStatus:
    """A change of state at sample `at`."""

    at: int
    state: str
    level_db: float
    message: str | None = None
    clipped_s: float = 0.0
