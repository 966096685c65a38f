"""eGeMAPS with an SVM or a forest: the first comparison method of Pentari et al."""

from typing import Literal

import msgspec
import numpy as np

from ....core.arrays import Array
from ....core.softmax import softmax
from ...bundle.format import Bundle, damaged
from ...forest import Forest
from ...interface import Prediction
from ..hop_by_hop import PaperModel
from ..load import stored_arrays, stored_settings
from ..opensmile_features import FUNCTIONALS, egemaps_functionals, require_opensmile
from .whole_clip import WholeClipUtterance, classification

FEATURE_VERSION = 1
FILE = "classifier.safetensors"


class Design(msgspec.Struct):
    """What a bundle must say for its classifier to be run."""

    classifier: Literal["svm", "forest"] = "svm"


class EgemapsClassifier(PaperModel):
    """Probabilities for rows of `width` features. The SVM is one against the rest, under a softmax."""

    def __init__(self, bundle: Bundle, width: int = FUNCTIONALS) -> None:
        self.name = stored_settings(bundle, Design, FEATURE_VERSION).classifier
        classes, arrays = len(bundle.manifest.labels), bundle.arrays(FILE)
        if self.name == "forest":
            self._forest = Forest(arrays)
            if (self._forest.n_features, self._forest.n_classes) != (width, classes):
                raise damaged(bundle.manifest.name, "its forest does not fit its labels")
            return
        count = arrays["support"].size // width if "support" in arrays else 0
        shapes = {"support": (count, width), "weights": (count, classes), "bias": (classes,)}
        self._svm = stored_arrays(bundle, FILE, shapes | {"mean": (width,), "gain": (width,)})

    def predict(self, features: Array) -> Prediction:
        """The prediction for one row of features."""
        if self.name == "forest":
            return classification(self.name, self._forest.predict(features))
        svm = self._svm
        kernel = gaussian_kernel(((features - svm["mean"]) * svm["gain"])[None], svm["support"])
        return classification(self.name, softmax(kernel[0] @ svm["weights"] + svm["bias"]))

    def new_utterance(self) -> WholeClipUtterance:
        """Fresh state for an utterance."""
        return WholeClipUtterance(lambda samples: self.predict(egemaps_functionals(samples)))


def gaussian_kernel(rows: Array, others: Array) -> Array:
    """exp(-mean squared difference) between each row and each other."""
    distances = (rows**2).sum(1)[:, None] + (others**2).sum(1) - 2 * rows @ others.T
    return np.exp(-distances / rows.shape[1])


def load(bundle: Bundle) -> EgemapsClassifier:
    """The model in an `egemaps` bundle."""
    require_opensmile()
    return EgemapsClassifier(bundle)
