"""The forest and the GNN of a bundle, and the blend of the two that is its verdict."""

import numpy as np

from ...core.arrays import Array
from ...core.graph_stream import GRAPH_FEATURES
from ...core.summary import DESCRIPTORS, Summariser, layout
from ..backends.devices import open_step
from ..bundle.format import Bundle, damaged
from ..bundle.settings import ModelSettings, model_settings
from ..forest import Forest
from ..interface import Prediction
from .inputs import MOTIF_WIDTH, Scaler, SpeakerContext, forest_columns

# A forest's zero is one tree short of a vote, not certainty.
_FOREST_FLOOR = 0.02


def summary_layout(settings: ModelSettings, arrays: dict[str, Array]) -> dict[str, slice]:
    """Where each feature set lies in this model's summaries."""
    width = settings.encoder.output_width if settings.encoder else 0
    return layout(len(GRAPH_FEATURES), arrays["codebook"].shape[1], width)


def softmax(scores: Array) -> Array:
    """Probabilities along the last axis, in double precision."""
    powers = np.exp(scores - scores.max(-1, keepdims=True), dtype=np.float64)
    return powers / powers.sum(-1, keepdims=True)


def forest_scores(probabilities: Array) -> Array:
    """A forest's votes on the scale of a network's scores."""
    return np.log(probabilities + _FOREST_FLOOR)


class FusionModel:
    """Weights without state, shared by every stream. A bundle may lack either model."""

    def __init__(self, bundle: Bundle, device: str) -> None:
        self.settings = model_settings(bundle)
        self.arrays = arrays = bundle.arrays("features.safetensors")
        _check_arrays(bundle, self.settings, arrays)
        self.scaler = Scaler(arrays)
        self.forest = (
            Forest(bundle.arrays("forest.safetensors")) if "forest.safetensors" in bundle.files else None
        )
        self.forest_columns = forest_columns(summary_layout(self.settings, arrays), self.scaler.width)
        self.gnn = open_step(bundle, "gnn", device) if self.settings.network else None
        self.encoder_width = self.settings.encoder.output_width if self.settings.encoder else 0
        self.stranger = SpeakerContext(np.zeros_like(self.scaler.mean), 0.0, np.zeros(MOTIF_WIDTH), 0)


class FusionState:
    """The models' state for one utterance."""

    def __init__(self, model: FusionModel) -> None:
        self._model = model
        self._summariser = Summariser(
            model.arrays["codebook"], model.arrays["word_scale"], model.encoder_width
        )
        network = model.settings.network
        self._state = np.zeros((len(network.vertices), 1, network.width) if network else 0, np.float32)
        self._hops = 0

    def summarise(self, graphs: Array, descriptors: Array, moments: Array) -> Array:
        """Standardised summaries of the next hops."""
        return self._model.scaler.standardise(self._summariser.push(graphs, descriptors, moments))

    def predict(self, summaries: Array, contexts: list[SpeakerContext]) -> list[Prediction]:
        """A prediction for each of the next hops, given its summary and its speaker."""
        model, count = self._model, len(summaries)
        changes = [hop for hop in range(count) if hop == 0 or contexts[hop] is not contexts[hop - 1]]
        spans = zip(changes, [*changes[1:], count], strict=True)
        rows = np.concatenate(
            [model.scaler.rows(summaries[a:b], self._hops + a, contexts[a]) for a, b in spans]
        )
        self._hops += count
        (forest_weight, gnn_weight), bias = model.arrays["blend"], model.arrays["bias"]
        own: dict[str, Array] = {}
        blended = np.zeros((count, len(bias))) + bias
        dimensions = blended[:, :0]
        if model.forest:
            own["forest"] = model.forest.predict(rows[:, model.forest_columns])
            blended += forest_weight * forest_scores(own["forest"])
        if model.gnn:
            scores, dimensions, self._state = model.gnn(rows, self._state)
            if len(bias):
                own["gnn"] = softmax(scores * gnn_weight + bias)
                blended += gnn_weight * scores
        verdicts = softmax(blended) if len(bias) else blended
        return [
            Prediction(verdicts[hop], dimensions[hop], {name: values[hop] for name, values in own.items()})
            for hop in range(count)
        ]


def _check_arrays(bundle: Bundle, settings: ModelSettings, arrays: dict[str, Array]) -> None:
    """The kernels do not check bounds, so every shape is checked here."""
    name, labels = bundle.manifest.name, len(bundle.manifest.labels)
    codebook = arrays.get("codebook")
    if codebook is None or codebook.ndim != 2:
        raise damaged(name, "it has no codebook")
    width = max(span.stop for span in summary_layout(settings, arrays).values())
    shapes = {
        "codebook": (DESCRIPTORS, codebook.shape[1]),
        "word_scale": (DESCRIPTORS,),
        "summary_mean": (width,),
        "summary_scale": (width,),
        "motif_mean": (MOTIF_WIDTH,),
        "motif_scale": (MOTIF_WIDTH,),
        "blend": (2,),
        "bias": (labels,),
    }
    if settings.adapts:
        shapes |= {"label_means": (labels, width), "calm_mean": (width,)}
    for key, shape in shapes.items():
        array = arrays.get(key)
        if array is None or array.shape != shape or array.dtype != np.float32 or not np.isfinite(array).all():
            raise damaged(name, f"{key} does not fit the features")
