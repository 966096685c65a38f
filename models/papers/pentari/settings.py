"""The settings of the `pentari` and `graph` recipes, which their bundles store."""

from typing import Annotated, ClassVar, Literal

import msgspec

from ....core.graph_stream import GRAPH_FEATURES
from ....core.measures import MEASURES

# Raised whenever the definition of a graph measure changes.
FEATURE_VERSION = 1

_Count = Annotated[int, msgspec.Meta(ge=0, le=100_000)]
# Shorter steps make graphs too large to measure five times a second.
_MIN_STEP_SEGMENTS, _MAX_STEPS_PER_S, _MAX_STEPS_PER_WINDOW = 10, 50, 20


class BaseSettings(msgspec.Struct, frozen=True):
    """Which measures are classified, and how."""

    names: ClassVar[tuple[str, ...]]

    classifier: Literal["forest", "linear"] = "forest"
    trees: Annotated[int, msgspec.Meta(ge=1, le=5_000)] = 300
    # The inverse strength of the linear classifier's penalty.
    c: Annotated[float, msgspec.Meta(gt=0)] = 0.05
    # Further training motifs for each speaker and emotion, from its clips drawn with replacement.
    resamples: Annotated[int, msgspec.Meta(ge=0, le=100)] = 0
    # How a group of clips is judged: by its motif, as in the paper, or by its utterances' joint verdict.
    group: Literal["motif", "vote"] = "motif"
    # Measures to leave out: whole names, or how their names start.
    without: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for start in self.without:
            if not any(name.startswith(start) for name in self.names):
                families = ", ".join(dict.fromkeys(name.partition("_")[0] for name in self.names))
                raise ValueError(f"no measure starts with {start!r}: give a measure, or one of {families}")
        if not self.columns():
            raise ValueError("no measure is left: leave fewer out")

    def columns(self) -> list[int]:
        """The positions in `names` of the measures in use."""
        return [column for column, name in enumerate(self.names) if not name.startswith(self.without)]


class GraphSettings(BaseSettings, frozen=True):
    """Every graph feature of the default model."""

    names: ClassVar[tuple[str, ...]] = GRAPH_FEATURES

    classifier: Literal["forest", "linear"] = "linear"


class PentariSettings(BaseSettings, frozen=True):
    """The 11 measures. The defaults are the paper's for EMODB (its table 1)."""

    names: ClassVar[tuple[str, ...]] = MEASURES

    rate: Annotated[int, msgspec.Meta(ge=8_000, le=96_000)] = 48_000
    # Keep what clips hold above 8 kHz, which the monitor never hears.
    full_band: bool = False
    detector: Literal["canny", "sobel", "prewitt", "all"] = "canny"
    structural_window: _Count = 200
    structural_overlap: _Count = 50
    statistical_window: _Count = 10_000
    statistical_overlap: _Count = 2_000
    # Choose the windows on folds of the training speakers, in place of the four settings above.
    search: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.search and self.rate > 48_000:
            raise ValueError("the windows that search tries are too short for this rate: use 48000 or less")
        for branch, window, overlap, shortest in (
            ("structural", self.structural_window, self.structural_overlap, _MIN_STEP_SEGMENTS),
            ("statistical", self.statistical_window, self.statistical_overlap, self.rate // _MAX_STEPS_PER_S),
        ):
            step, least = window - overlap, max(shortest, window // _MAX_STEPS_PER_WINDOW)
            if step < least:
                raise ValueError(
                    f"{branch}_window must exceed {branch}_overlap by {least} or more, not {step}"
                )
