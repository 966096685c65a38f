"""The choices that fix the features and the network of Liu et al."""

from typing import Annotated, Literal, get_args

import msgspec
from msgspec import Meta

FEATURE_VERSION = 1
FeatureSet = Literal["egemaps", "mfcc", "boaw_egemaps", "boaw_mfcc", "deep_spectrum"]
FEATURE_SETS: tuple[FeatureSet, ...] = get_args(FeatureSet)


class Design(msgspec.Struct):
    """The defaults are the paper's; `only`, `fusion`, `ttf` and `edges` give its ablations."""

    features: Annotated[tuple[FeatureSet, ...], Meta(min_length=1)] = FEATURE_SETS
    only: FeatureSet | None = None
    fusion: Literal["graph", "mean_predictions", "mean_features", "dense", "concatenation"] = "graph"
    ttf: bool = True
    edges: Literal["vector", "scalar", "none"] = "vector"
    neighbours: Annotated[int, Meta(ge=1, le=4)] = 2
    words: Annotated[int, Meta(ge=2, le=2000)] = 100
    # Deep Spectrum costs far more than all the rest. These two trade it for time on a CPU.
    image_size: Annotated[int, Meta(ge=32, le=512)] = 224
    deep_spectrum_every: Annotated[int, Meta(ge=1, le=40)] = 1

    def __post_init__(self) -> None:
        self.features = tuple(name for name in FEATURE_SETS if name in self.features)
        if self.only is not None and self.only not in self.features:
            raise ValueError(f"only={self.only} is not among the features: add it, or choose one of them")

    @property
    def vertices(self) -> tuple[FeatureSet, ...]:
        """The feature sets that the network sees."""
        return (self.only,) if self.only else self.features


def sources_of(feature_sets: tuple[FeatureSet, ...]) -> list[str]:
    """What must be taken from the audio for these feature sets: egemaps, mfcc or deep_spectrum."""
    return sorted({name.removeprefix("boaw_") for name in feature_sets})
