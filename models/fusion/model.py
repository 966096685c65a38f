"""A bundle's encoder, forest and GNN, as the pipeline's `Model`."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.summary import DESCRIPTORS
from ..backends.calls import Steps, Values, call
from ..backends.devices import Graph, bundle_graph
from ..bundle.format import Bundle, damaged
from ..bundle.settings import model_settings
from ..encoder.load import load_encoder
from ..forest import Forest
from ..interface import Adaptation, Hops, Prediction, SpeakerHistory, Verdict, concluding_hops
from .inputs import MOTIF_WIDTH, RowBuilder
from .scores import Blend, score_rows


class FusionModel:
    """Weights without state, shared by every stream. A bundle may lack the encoder, the forest or the GNN."""

    levels_pre_roll = True

    def __init__(self, bundle: Bundle, device: str) -> None:
        self.settings = model_settings(bundle)
        # Without an encoder, a GPU gains nothing.
        self.device = device if self.settings.encoder else "cpu"
        self.uncertain_below = self.settings.uncertain_below
        self.arrays = bundle.arrays("features.safetensors")
        if getattr(self.arrays.get("codebook"), "ndim", 0) != 2:
            raise damaged(bundle.manifest.name, "it has no codebook")
        self.inputs = RowBuilder(self.arrays, self.settings.encoder, bundle.manifest.format > 1)
        # The part of a summary that is an utterance's embedding.
        self.embedded = self.inputs.layout.get("encoder", slice(None))
        width = self.inputs.summary_width
        self.check_arrays(
            bundle,
            codebook=(DESCRIPTORS, self.arrays["codebook"].shape[1]),
            word_scale=(DESCRIPTORS,),
            **dict.fromkeys(("summary_mean", "summary_scale"), (width,)),
            **dict.fromkeys(("motif_mean", "motif_scale"), (MOTIF_WIDTH,)),
        )
        self.encoder = load_encoder(bundle, device)
        self.forest = (
            Forest(bundle.arrays("forest.safetensors")) if "forest.safetensors" in bundle.files else None
        )
        self.gnn: Graph | None = None
        self.open_heads(bundle)

    def open_heads(self, bundle: Bundle) -> None:
        """Load what turns rows into predictions."""
        labels, targets, shape = len(bundle.manifest.labels), len(bundle.manifest.targets), self.settings
        self.check_arrays(bundle, linear=(self.inputs.summary_width, None), blend=(None, None))
        outputs = self.arrays["blend"].shape[1]
        self.check_arrays(bundle, bias=(outputs,))
        if shape.filter:
            axes = outputs - labels - targets
            self.check_arrays(
                bundle, label_means=(labels, axes), offset_spread=(axes,), offset_dimensions=(axes, targets)
            )
            if not shape.filter.calm < labels > 1 or (self.arrays["offset_spread"] <= 0).any():
                raise damaged(bundle.manifest.name, "its filter does not fit its labels")
        if shape.network:
            network = None
            if self.device != "cpu":
                from .gnn import EmotionNetwork

                network = EmotionNetwork(shape.network, self.inputs, labels, targets)
            self.gnn = bundle_graph(bundle, "gnn", self.device, network)
        models = ["forest"] * bool(self.forest) + ["gnn"] * bool(self.gnn)
        self.blend = Blend(self.arrays, labels, targets, shape.filter, models)

    def check_arrays(self, bundle: Bundle, **shapes: tuple[int | None, ...]) -> None:
        """The kernels do not check bounds, so every shape is checked here. None allows any size."""
        for key, shape in shapes.items():
            array = self.arrays.get(key, np.zeros(()))
            sized = array.ndim == len(shape) and all(
                s in (None, n) for s, n in zip(shape, array.shape, strict=True)
            )
            if not (sized and array.dtype == np.float32 and np.isfinite(array).all()):
                raise damaged(bundle.manifest.name, f"{key} does not fit the features")

    def new_speaker(self, *, learns: bool) -> Adaptation:
        """The state of a stranger."""
        return self.blend.new_speaker(learns=learns)

    def new_utterance(self) -> FusionUtterance:
        """The state of an utterance that is about to begin."""
        return FusionUtterance(self)

    def rows(self, summaries: Array, hops: Array, speaker: SpeakerHistory) -> Array:
        """The forest's and the GNN's inputs."""
        return self.inputs.rows(summaries, hops, speaker.motif, speaker.utterances)

    def score(self, calls: list[Values]) -> list[Values]:
        """As a `Network`: rows and an utterance's state in; each row's scores, and the next state, out."""
        rows = np.concatenate([rows for rows, _ in calls])
        scores = score_rows(rows, self.inputs, self.forest, self.gnn, self.arrays["linear"])
        return [(scores[a:b], None) for a, b in pairwise(accumulate((len(c[0]) for c in calls), initial=0))]

    def updates(self, scores: Any, hops: Array, speaker: SpeakerHistory) -> list[Prediction]:
        """A prediction for each row's scores."""
        return self.blend.predictions(scores, hops, speaker.adaptation)

    def verdict(self, scores: Sequence[Any], summary: Array, hops: int, speaker: SpeakerHistory) -> Verdict:
        """An utterance's result, from its concluding hops' scores and their mean summary."""
        mean = np.mean(scores, 0, keepdims=True) if len(scores) > 1 else scores[0][None]
        (prediction,) = self.updates(mean, np.array([hops]), speaker)
        return Verdict(prediction, hops, self.blend.points(mean[0]), summary[self.embedded])


class FusionUtterance:
    """The state of one utterance."""

    def __init__(self, model: FusionModel) -> None:
        self._model, self._summariser, self._state = model, model.inputs.summariser(), None
        self._hops: list[Hops] = []
        self._summaries: list[Array] = []
        self._speakers: list[SpeakerHistory] = []
        self._scores: list[Any] = []

    def push(self, hops: Hops, speakers: list[SpeakerHistory]) -> Steps[list[Prediction]]:
        """A prediction for each of the next hops, given who seems to be speaking in it."""
        self._hops.append(hops)
        summaries = self._summariser.push(hops.graphs, hops.descriptors, hops.moments)
        return self._predict(self._model.inputs.standardise(summaries), speakers)

    def conclude(self, speaker: SpeakerHistory, hops: int) -> Steps[Verdict]:
        """The result for the first `hops`, which proved to be `speaker`'s."""
        span, encoder, final = concluding_hops(hops), self._model.encoder, self
        if encoder and encoder.shape.rehears:
            whole = Hops(*(np.concatenate(field)[:hops] for field in zip(*self._hops, strict=True)))
            whole = whole._replace(moments=(yield from encoder.encode_whole(whole.mel)))
            final = FusionUtterance(self._model)
            yield from final.push(whole, [speaker] * hops)
        elif any(guess is not speaker for guess in self._speakers[:hops]):
            # Some updates rested on someone else's motif.
            final = FusionUtterance(self._model)
            yield from final._predict(np.array(self._summaries[:hops]), [speaker] * hops)
        return self._model.verdict(final._scores[span], np.mean(self._summaries[span], 0), hops, speaker)

    def _predict(self, summaries: Array, speakers: list[SpeakerHistory]) -> Steps[list[Prediction]]:
        model, count, done = self._model, len(summaries), len(self._summaries)
        changes = [hop for hop in range(count) if hop == 0 or speakers[hop] is not speakers[hop - 1]]
        spans, hops = list(pairwise([*changes, count])), np.arange(done + 1, done + count + 1)
        rows = np.concatenate([model.rows(summaries[a:b], hops[a:b], speakers[a]) for a, b in spans])
        scores, self._state = yield from call(model.score, rows, self._state)
        self._summaries.extend(summaries)
        self._speakers += speakers
        self._scores.extend(scores)
        predictions = [one for a, b in spans for one in model.updates(scores[a:b], hops[a:b], speakers[a])]
        for prediction, embedding in zip(predictions, summaries[:, model.embedded], strict=True):
            prediction.embedding = embedding
        return predictions
