"""Reading a paper model's settings and arrays from a bundle, trusting nothing about them."""

from collections.abc import Mapping
from typing import TypeVar

import msgspec
import numpy as np

from ...core.arrays import Array
from ...core.errors import TonegraphError
from ..bundle.format import Bundle, damaged

S = TypeVar("S", bound=msgspec.Struct)


def stored_settings(bundle: Bundle, kind: type[S], feature_version: int) -> S:
    """The manifest's settings, provided that the model was trained on today's features."""
    if bundle.manifest.settings.get("feature_version") != feature_version:
        raise TonegraphError(
            f"the model {bundle.manifest.name} was trained on another version of its features: train it again"
        )
    try:
        return msgspec.convert(bundle.manifest.settings, kind)
    except msgspec.ValidationError as error:
        raise damaged(bundle.manifest.name, error) from error


def stored_arrays(bundle: Bundle, file: str, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, Array]:
    """A file's arrays, which must be exactly those of `shapes`, and finite."""
    arrays = bundle.arrays(file)
    if {name: array.shape for name, array in arrays.items()} != dict(shapes):
        raise damaged(bundle.manifest.name, f"the arrays in {file} do not fit its settings")
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise damaged(bundle.manifest.name, f"{file} holds values that are not finite")
    return arrays
