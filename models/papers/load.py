"""Opening the bundles of the papers' recipes."""

import importlib

from ...core.errors import TonegraphError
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
    module = importlib.import_module(f".{_MODULES[recipe]}", __package__)
    return module.load(bundle, device) if recipe in _ON_TORCH else module.load(bundle)
