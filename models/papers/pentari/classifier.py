"""The classifiers of the graph recipes, read from a bundle."""

import numpy as np

from ....core.arrays import Array
from ....core.softmax import softmax
from ...bundle.format import Bundle, damaged
from ...forest import Forest

# Speech far from all training speech would otherwise make a linear model certain.
_MAX_DEVIATIONS = 4.0


def standardised(rows: Array, mean: Array, scale: Array) -> Array:
    """What the linear classifier sees."""
    return np.clip((rows - mean) / scale, -_MAX_DEVIATIONS, _MAX_DEVIATIONS)


def joint_verdict(probabilities: Array) -> Array:
    """The geometric mean of (utterances, classes) probabilities, floored so that none has a veto."""
    return softmax(np.log(probabilities + 0.01).mean(axis=0))


class Linear:
    """Multinomial logistic regression on standardised features."""

    def __init__(self, arrays: dict[str, Array]) -> None:
        parts = [np.asarray(arrays.get(name, np.nan), float) for name in ("mean", "scale", "weights", "bias")]
        self._mean, self._scale, self._weights, self._bias = parts
        self.n_features, self.n_classes = self._mean.size, self._bias.size
        shapes = [
            (self.n_features,),
            (self.n_features,),
            (self.n_features, self.n_classes),
            (self.n_classes,),
        ]
        if [part.shape for part in parts] != shapes:
            raise damaged("linear", "its arrays are missing or differ in length")
        if not all((abs(part) < 1e30).all() for part in parts) or (self._scale <= 0).any():
            raise damaged("linear", "its numbers are out of range")

    def predict(self, rows: Array) -> Array:
        """Probabilities for one row or a table of them."""
        return softmax(standardised(rows, self._mean, self._scale) @ self._weights + self._bias)


def load_classifier(bundle: Bundle, name: str, kind: str, features: int) -> Forest | Linear:
    """The "forest" or "linear" classifier in the file `name`, checked against the bundle's labels."""
    arrays = bundle.arrays(name)
    classifier = Forest(arrays) if kind == "forest" else Linear(arrays)
    if (classifier.n_features, classifier.n_classes) != (features, len(bundle.manifest.labels)):
        raise damaged(bundle.manifest.name, f"{name} does not fit its manifest")
    return classifier
