"""Opening the bundles of the papers' recipes, trusting nothing about their settings and arrays."""

import importlib
from collections.abc import Mapping

import msgspec
import numpy as np

from ...core.arrays import Array
from ...core.errors import TonegraphError
from ...core.extras import require_extra
from ..bundle.format import Bundle, damaged
from ..interface import Model

# Imported only when needed, since some bring torch or openSMILE with them.
_MODULES = {
    "pentari": "pentari.model",
    "graph": "pentari.model",
    "egemaps": "comparisons.egemaps",
    "resnet": "comparisons.resnet",
    "liu": "liu.model",
}
_ON_TORCH = {"resnet", "liu"}


def load_paper_model(bundle: Bundle, device: str = "auto") -> Model:
    """The model in a bundle. `device` is auto, cpu or cuda, and matters only to the networks."""
    recipe = bundle.manifest.recipe
    if recipe not in _MODULES:
        raise TonegraphError(f"the model was made by the unknown recipe {recipe[:40]!r}: upgrade tonegraph")
    names = [*bundle.manifest.labels, *bundle.manifest.targets]
    if not names or len(set(names)) < len(names):
        raise damaged(bundle.manifest.name, "its labels and targets are missing or repeated")
    if recipe in _ON_TORCH:
        require_extra("train", f"a {recipe} model")
    module = importlib.import_module(f".{_MODULES[recipe]}", __package__)
    return module.load(bundle, device) if recipe in _ON_TORCH else module.load(bundle)


def stored_settings[S: msgspec.Struct](bundle: Bundle, kind: type[S], feature_version: int) -> S:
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
