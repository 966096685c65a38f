"""Opening the bundles of the papers' recipes, each of which computes its own features."""

import importlib

import numpy as np

from ...core.errors import TonegraphError
from ...core.timing import HOP
from ..bundle.format import Bundle, damaged
from ..interface import WaveformModel

# Imported only when needed, since some bring torch or openSMILE with them.
_MODULES = {
    "pentari": "pentari.model",
    "graph": "pentari.model",
    "egemaps": "comparisons.egemaps",
    "resnet": "comparisons.resnet",
    "liu": "liu.model",
}
_ON_TORCH = {"resnet", "liu"}


def load_waveform_model(bundle: Bundle, device: str = "auto") -> WaveformModel:
    """The model in a bundle. `device` is auto, cpu or cuda, and matters only to the networks."""
    recipe = bundle.manifest.recipe
    if recipe not in _MODULES:
        raise TonegraphError(f"the model was made by the unknown recipe {recipe[:40]!r}: upgrade tonegraph")
    names = [*bundle.manifest.labels, *bundle.manifest.targets]
    if not names or len(set(names)) < len(names):
        raise damaged(bundle.manifest.name, "its labels and targets are missing or repeated")
    module = importlib.import_module(f".{_MODULES[recipe]}", __package__)
    model = module.load(bundle, device) if recipe in _ON_TORCH else module.load(bundle)
    _try_out(model, bundle)
    return model


def _try_out(model: WaveformModel, bundle: Bundle) -> None:
    """Predict once, so that a part that is missing or does not fit fails before any audio does."""
    manifest, listener = bundle.manifest, model.listen({})
    with np.errstate(all="ignore"):
        trial = listener.hear(np.random.default_rng(0).standard_normal(HOP, np.float32) / 10)
    if (len(trial.probabilities), len(trial.dimensions)) != (len(manifest.labels), len(manifest.targets)):
        raise damaged(manifest.name, "its outputs are not its labels and targets")
    if not all(np.isfinite(values).all() for values in (trial.dimensions, *trial.by_model.values())):
        raise damaged(manifest.name, "its outputs are not finite")
