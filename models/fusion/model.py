"""The forest and the GNN of a bundle, and the blend of the two that is its verdict."""

from itertools import islice, starmap

import numpy as np

from ...core.arrays import Array
from ...core.graph_stream import GRAPH_FEATURES
from ...core.summary import DESCRIPTORS, Summariser, layout
from ..backends.calls import Steps, Values, call
from ..backends.devices import bundle_graph
from ..bundle.format import Bundle, damaged
from ..bundle.settings import ModelSettings, model_settings
from ..encoder.load import load_encoder
from ..forest import Forest
from ..interface import Hops, Prediction, SpeakerHistory, Verdict, concluding_hops, mean_prediction
from .inputs import MOTIF_WIDTH, Scaler, SpeakerContext, forest_columns
from .speaker_baseline import OffsetAdaptation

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
    """Weights without state, shared by every stream. A bundle may lack the forest or the GNN."""

    levels_pre_roll = True

    def __init__(self, bundle: Bundle, device: str) -> None:
        self.settings = model_settings(bundle)
        # Only the encoder gains from a GPU.
        self.device = device if self.settings.encoder else "cpu"
        self.uncertain_below = self.settings.uncertain_below
        self.arrays = arrays = bundle.arrays("features.safetensors")
        _check_arrays(bundle, self.settings, arrays)
        self.scaler, self.layout = Scaler(arrays), summary_layout(self.settings, arrays)
        self.encoder = load_encoder(bundle, device)
        self._forest = (
            Forest(bundle.arrays("forest.safetensors")) if "forest.safetensors" in bundle.files else None
        )
        self._forest_columns = forest_columns(self.layout, self.scaler.width)
        self._gnn = bundle_graph(bundle, "gnn") if self.settings.network else None

    def new_speaker(self, *, learns: bool) -> OffsetAdaptation:
        """The state of a stranger."""
        return OffsetAdaptation(self.arrays, adapts=self.settings.adapts, learns=learns)

    def new_utterance(self) -> "FusionUtterance":
        """The state of an utterance that is about to begin."""
        return FusionUtterance(self)

    def classify(self, calls: list[Values]) -> list[Values]:
        """As a `Network`: rows and the GNN's state in; a prediction for each row, and the next state, out."""
        rows = np.concatenate([rows for rows, _ in calls])
        (forest_weight, gnn_weight), bias = self.arrays["blend"], self.arrays["bias"]
        own: dict[str, Array] = {}
        blended = np.zeros((len(rows), len(bias))) + bias
        dimensions, states = blended[:, :0], [None] * len(calls)
        if self._forest:
            own["forest"] = self._forest.predict(rows[:, self._forest_columns])
            blended += forest_weight * forest_scores(own["forest"])
        if self._gnn:
            all_scores, all_dimensions, states = zip(*starmap(self._gnn, calls), strict=True)
            scores, dimensions = np.concatenate(all_scores), np.concatenate(all_dimensions)
            if len(bias):
                own["gnn"] = softmax(scores * gnn_weight + bias)
                blended += gnn_weight * scores
        verdicts = softmax(blended) if len(bias) else blended
        predictions = (
            Prediction(verdicts[row], dimensions[row], {name: values[row] for name, values in own.items()})
            for row in range(len(rows))
        )
        return [
            (list(islice(predictions, len(rows))), state)
            for (rows, _), state in zip(calls, states, strict=True)
        ]


class FusionUtterance:
    """The state of one utterance."""

    def __init__(self, model: FusionModel) -> None:
        self._model = model
        width = model.encoder.shape.output_width if model.encoder else 0
        self._summariser = Summariser(model.arrays["codebook"], model.arrays["word_scale"], width)
        network = model.settings.network
        self._state = np.zeros((len(network.vertices), 1, network.width) if network else 0, np.float32)
        self._hops: list[Hops] = []
        self._summaries: list[Array] = []
        self._speakers: list[SpeakerHistory] = []
        self._predictions: list[Prediction] = []

    def push(self, hops: Hops, speakers: list[SpeakerHistory]) -> Steps[list[Prediction]]:
        """A prediction for each of the next hops, given who seems to be speaking in it."""
        self._hops.append(hops)
        return self._predict(self._summarise(hops), speakers)

    def conclude(self, speaker: SpeakerHistory, hops: int) -> Steps[Verdict]:
        """The result for the first `hops`, which proved to be `speaker`'s."""
        span, encoder, final = concluding_hops(hops), self._model.encoder, self
        if encoder and encoder.shape.rehears:
            whole = Hops(*(np.concatenate(field)[:hops] for field in zip(*self._hops, strict=True)))
            whole = whole._replace(moments=(yield from encoder.encode_whole(whole.mel)))
            final = FusionUtterance(self._model)
            yield from final.push(whole, [speaker] * hops)
        elif any(guess is not speaker for guess in self._speakers[:hops]):
            # Some updates rested on someone else's baseline and motif.
            final = FusionUtterance(self._model)
            yield from final._predict(np.array(self._summaries[:hops]), [speaker] * hops)
        summary = np.mean(self._summaries[span], 0)
        return Verdict(mean_prediction(final._predictions[span]), hops, summary, summary)

    def _summarise(self, hops: Hops) -> Array:
        summaries = self._summariser.push(hops.graphs, hops.descriptors, hops.moments)
        return self._model.scaler.standardise(summaries)

    def _predict(self, summaries: Array, speakers: list[SpeakerHistory]) -> Steps[list[Prediction]]:
        count, done, scaler = len(summaries), len(self._summaries), self._model.scaler
        changes = [hop for hop in range(count) if hop == 0 or speakers[hop] is not speakers[hop - 1]]
        spans = zip(changes, [*changes[1:], count], strict=True)
        rows = np.concatenate(
            [scaler.rows(summaries[a:b], done + a, _context(speakers[a])) for a, b in spans]
        )
        predictions, self._state = yield from call(self._model.classify, rows, self._state)
        self._summaries.extend(summaries)
        self._speakers += speakers
        self._predictions += predictions
        return predictions


def _context(speaker: SpeakerHistory) -> SpeakerContext:
    return SpeakerContext(
        speaker.adaptation.offset, speaker.adaptation.settled, speaker.motif, speaker.utterances
    )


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
