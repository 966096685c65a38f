"""Opening the bundles of the papers' recipes, each of which computes its own features."""

import importlib

from ...core.errors import TonegraphError
from ..bundle import Bundle
from ..interface import WaveformModel

# Imported only when needed, since some bring torch or openSMILE with them.
_MODULES = {
    "pentari": "graph_model",
    "graph": "graph_model",
    "egemaps": "egemaps_model",
    "resnet": "resnet_model",
    "liu": "liu_model",
}
_ON_TORCH = {"resnet", "liu"}


def load_waveform_model(bundle: Bundle, device: str = "auto") -> WaveformModel:
    """The model in a bundle. `device` is auto, cpu or cuda, and matters only to the networks."""
    recipe = bundle.manifest.recipe
    if recipe not in _MODULES:
        raise TonegraphError(f"the model was made by the unknown recipe {recipe[:40]!r}: upgrade tonegraph")
    module = importlib.import_module(f".{_MODULES[recipe]}", __package__)
    return module.load(bundle, device) if recipe in _ON_TORCH else module.load(bundle)
