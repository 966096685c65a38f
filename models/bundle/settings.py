"""What a `default`, `fusion` or `forest` bundle records about its features and networks."""

from typing import Annotated

import msgspec

from ..encoder.shape import EncoderShape
from .format import Bundle, damaged

# Raised whenever a feature's definition changes, so that a bundle never meets features it was not trained on.
FEATURES_VERSION = 1
RECIPES = ("default", "fusion", "forest")

_Size = Annotated[int, msgspec.Meta(ge=1, le=512)]


class NetworkShape(msgspec.Struct, frozen=True):
    """The fusion GNN: which feature sets are its vertices, and how wide each becomes."""

    vertices: tuple[str, ...] = ("graphs", "mfcc", "prosody", "words", "encoder")
    width: _Size = 48
    neighbours: _Size = 2


class ModelSettings(msgspec.Struct, frozen=True):
    """The `model` entry of a manifest's settings."""

    features: int = FEATURES_VERSION
    encoder: EncoderShape | None = None
    network: NetworkShape | None = None
    # Whether the encoder's voice head was trained; if not, the shipped one tells speakers apart.
    knows_voices: bool = False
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
