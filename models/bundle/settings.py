"""What a `default`, `fast`, `fusion` or `forest` bundle records about its features and networks."""

from typing import Annotated

import msgspec

from ..encoder.shape import EncoderShape
from .format import Bundle, damaged

# Raised whenever a feature's definition changes, so that a bundle never meets features it was not trained on.
FEATURES_VERSION = 1
RECIPES = ("default", "fast", "fusion", "forest")

_Size = Annotated[int, msgspec.Meta(ge=1, le=512)]
_Share = Annotated[float, msgspec.Meta(gt=0, lt=1)]
_Scale = Annotated[float, msgspec.Meta(ge=0.01, le=100)]
_Weight = Annotated[float, msgspec.Meta(ge=-10, le=10)]


class NetworkShape(msgspec.Struct, frozen=True):
    """The fusion GNN: which feature sets are its vertices, and how wide each becomes."""

    vertices: tuple[str, ...] = ("graphs", "mfcc", "prosody", "words", "encoder")
    width: _Size = 48
    neighbours: _Size = 2


class FilterSettings(msgspec.Struct, frozen=True):
    """How a speaker's usual voice is told from their emotion. docs/methods.md explains each."""

    calm: Annotated[int, msgspec.Meta(ge=0)]
    calm_share: _Share = 0.6
    stay: _Share = 0.5
    offset_variance: _Scale = 2.0
    calm_noise: _Scale = 1.5
    emotion_noise: _Scale = 1.5
    mild: _Scale = 0.5
    strong: _Scale = 1.0
    tails: Annotated[float, msgspec.Meta(ge=1, le=100)] = 10.0
    short_hops: _Scale = 4.0
    noise_prior: _Scale = 1.0
    drift: _Share = 0.002
    dimension_share: _Weight = 0.5
    # What the filter, the blend and a lean to calm count for a stranger, and once the voice has settled.
    filter_first: _Weight = 0.3
    filter_later: _Weight = 0.8
    blend_first: _Weight = 0.7
    calm_first: _Weight = 0.0
    calm_later: _Weight = 0.0


class ModelSettings(msgspec.Struct, frozen=True):
    """The `model` entry of a manifest's settings."""

    features: int = FEATURES_VERSION
    encoder: EncoderShape | None = None
    network: NetworkShape | None = None
    filter: FilterSettings | None = None
    # Version 1 only: whether summaries are taken against a baseline.
    adapts: bool = False
    uncertain_below: float = 0.0


def model_settings(bundle: Bundle) -> ModelSettings:
    """The bundle's settings, checked."""
    try:
        settings = msgspec.convert(bundle.manifest.settings.get("model"), ModelSettings)
    except msgspec.ValidationError as error:
        raise damaged(bundle.manifest.name, error) from error
    if settings.features != FEATURES_VERSION:
        raise damaged(bundle.manifest.name, f"it needs version {settings.features} of the features")
    return settings
