"""Opening a bundle of any recipe."""

import numpy as np

from ..core.graph_stream import GRAPH_FEATURES
from ..core.mel import FRAMES_PER_HOP, MEL_BANDS
from ..core.summary import DESCRIPTORS
from ..core.timing import HOP
from .adapted import AdaptedModel, split_head
from .backends.calls import Steps, run
from .backends.devices import is_models_fault, resolve_device
from .bundle.format import Bundle, Manifest, damaged
from .bundle.settings import RECIPES
from .fusion.model import FusionModel
from .fusion.version1 import Version1Model
from .interface import Hops, Model, Prediction, stranger
from .speaker.model import SpeakerModel


class LoadedModel:
    """All that streams share: a bundle's model and the speaker network, on `auto`, `cpu` or `cuda`."""

    def __init__(self, bundle: Bundle, device: str = "auto") -> None:
        self.labels, self.targets = bundle.manifest.labels, bundle.manifest.targets
        self.model = load_model(bundle, device)
        self.speaker_model = SpeakerModel(self.model.device)


def load_model(bundle: Bundle, device: str = "auto") -> Model:
    """The bundle's model, checked."""
    if adapted := split_head(bundle):
        model: Model = AdaptedModel(load_model(adapted[0], device), adapted[1])
    elif bundle.manifest.recipe in RECIPES:
        kind = Version1Model if bundle.manifest.format == 1 else FusionModel
        model = kind(bundle, resolve_device(device))
    else:
        from .papers.load import load_paper_model

        model = load_paper_model(bundle, device)
    _check_outputs(model, bundle.manifest)
    return model


def _check_outputs(model: Model, manifest: Manifest) -> None:
    """Files that match their checksums may still not fit each other, which only running them shows."""
    try:
        with np.errstate(all="ignore"):
            trial = run(_predict_noise(model))
        outputs = [trial.probabilities, *trial.by_model.values()]
        if len(trial.dimensions) != len(manifest.targets) or {*map(len, outputs)} != {len(manifest.labels)}:
            raise ValueError("its outputs are not its labels and targets")
        if manifest.labels and not trial.by_model:
            raise ValueError("it predicts nothing")
        if not all(np.isfinite(values).all() for values in (trial.dimensions, *outputs)):
            raise ValueError("its outputs are not finite")
    except Exception as error:
        if is_models_fault(error):
            raise damaged(manifest.name, error) from error
        raise


def _predict_noise(model: Model) -> Steps[Prediction]:
    mel, moments = np.zeros((1, FRAMES_PER_HOP, MEL_BANDS), np.float32), np.zeros((1, 0), np.float32)
    if model.encoder:
        moments = yield from model.encoder.stream().push(mel)
        if moments.shape != (1, model.encoder.shape.moments_width):
            raise ValueError("the encoder's output has the wrong size")
    samples = np.random.default_rng(0).standard_normal((1, HOP), np.float32) / 10
    graphs = np.zeros((1, len(GRAPH_FEATURES)), np.float32)
    hops = Hops(samples, graphs, np.zeros((1, FRAMES_PER_HOP, DESCRIPTORS), np.float32), mel, moments)
    return (yield from model.new_utterance().push(hops, [stranger(model)]))[0]
