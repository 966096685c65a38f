"""Examples in, a bundle's settings and files out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import msgspec
import numpy as np
import torch
from sklearn.ensemble import RandomForestClassifier

from ...core.arrays import Array
from ...core.softmax import softmax
from ...models.backends.devices import open_graph
from ...models.bundle.format import pack
from ...models.bundle.settings import ModelSettings
from ...models.forest import Forest
from ...models.fusion.gnn import EmotionNetwork
from ...models.fusion.inputs import RowBuilder
from ...models.fusion.scores import score_rows
from ..fit.export_forest import forest_arrays
from ..fit.export_graph import export_graph
from ..recipe import Run
from .calibration import fit_blend, uncertain_below
from .dataset import FusionDataset
from .examples import TrainingExample
from .filter_fit import fit_filter
from .lda import discriminant, regression, separate
from .scaling import fit_scaling
from .train_gnn import train_network

# Each model's usual and least weight. Likelihood alone would all but drop the GNN beside the linear path,
# though validation recall is better with it.
_WEIGHTS = {"forest": (0.08, 0.01), "gnn": (0.3, 0.18), "linear": (0.4, 0.04)}
_FOREST_ALONE = 1.8
# The filter removes a voice's offset, so the discriminant that it reads need hardly avoid it.
_KNOWN_OFFSET_WEIGHT = 0.1
# What only the filter reads, and the dimensions, must carry over to milder speech than the actors'.
_TRANSFER_RIDGE = 3.0
_LINEAR_DIMENSION_SHARE = 0.75
_MIN_HOPS = 4
_ROWS_A_PASS = 2_000


@dataclass(frozen=True)
class FitConfig:
    """What to fit. `kind_weights` is what each kind of example counts beside labelled speech."""

    model: ModelSettings
    epochs: int = 0
    trees: int = 100
    max_leaves: int | None = None
    ridge: float = 1.0
    offset_weight: float = 1.0
    kind_weights: dict[str, float] = field(default_factory=dict)
    # The feature sets of the linear path, if not the GNN's.
    linear: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Calibration:
    """The models' weights, the labels' biases and the confidence that a verdict needs."""

    weights: Array
    bias: Array
    uncertain_below: float = 0.0


class Fitted:
    """A forest, a GNN and a linear path, any of which may be absent, before their blend is known."""

    def __init__(self, examples: Sequence[TrainingExample], config: FitConfig, run: Run) -> None:
        self.config, self._seed, model = config, run.seed, config.model
        self._labels, self._targets = len(examples[0].shares), len(examples[0].dimensions)
        self.arrays = fit_scaling([one.features for one in examples], model.encoder, run.seed)
        self.inputs = RowBuilder(self.arrays, model.encoder)
        names = model.network.vertices if config.linear is None and model.network else config.linear or ()
        self._linear_columns = np.r_[(slice(0, 0), *(self.inputs.layout[name] for name in names))]
        dataset = FusionDataset(examples, self.inputs, run.seed)
        weights, (linear, self._linear_bias, offsets) = (
            dataset.weights(config.kind_weights),
            self._fit_linear(dataset),
        )
        rating, self._rating_bias = self._fit_ratings(dataset)
        self.arrays["linear"], self.files = np.hstack((linear, rating), dtype=np.float32), {}
        self._forest, self._gnn = None, None
        if self._labels and config.trees:
            forest = self._fit_forest(dataset, weights, run)
            self._forest, self.files["forest.safetensors"] = Forest(forest), pack(forest)
        if model.network:
            torch.manual_seed(run.seed)
            network = EmotionNetwork(model.network, self.inputs, self._labels, self._targets)
            train_network(network, dataset, weights, offsets, config.epochs, run)
            self.files["gnn.onnx"] = export_graph(network, [torch.zeros(3, self.inputs.width)], [{0: "rows"}])
            self._gnn = open_graph(self.files["gnn.onnx"])
        widths = {"forest": self._labels * bool(self._forest), "gnn": self._labels * bool(self._gnn)}
        widths |= {"dimensions": self._targets * bool(self._gnn), "linear": len(self._linear_bias)}
        widths |= {"known": linear.shape[1] - widths["linear"], "ratings": rating.shape[1]}
        # Each part of the scores, as the map that picks it out.
        identity, ends = np.eye(sum(widths.values())), np.cumsum(list(widths.values()))
        self._parts = {
            name: identity[:, end - widths[name] : end] for name, end in zip(widths, ends, strict=True)
        }
        self._models = [name for name in _WEIGHTS if widths[name]]

    def score(self, rows: Array) -> Array:
        """What the bundle will make of these rows."""
        passes = np.array_split(rows, len(rows) // _ROWS_A_PASS + 1)
        linear = self.arrays["linear"]
        return np.concatenate(
            [score_rows(part, self.inputs, self._forest, self._gnn, linear) for part in passes]
        )

    @property
    def usual_calibration(self) -> Calibration:
        """For when there is nobody to validate on."""
        usual = (
            [_FOREST_ALONE] if self._models == ["forest"] else [_WEIGHTS[name][0] for name in self._models]
        )
        return Calibration(np.array(usual), np.zeros(self._labels))

    def calibrate(self, examples: Sequence[TrainingExample]) -> Calibration:
        """The blend that suits these examples, whose speakers it has not heard."""
        labelled = [one for one in examples if one.kind == "labelled" and one.label is not None]
        if not labelled:
            return self.usual_calibration
        dataset = FusionDataset(labelled, self.inputs, self._seed)
        concluded = dataset.concluded(self.score)
        scores = np.array([concluded @ self._parts[name] + self._bias_of(name) for name in self._models])
        counts = dataset.weights({}) / len({one.features.view for one in labelled})
        possible, least = (
            np.array([one.possible for one in labelled]),
            [_WEIGHTS[name][1] for name in self._models],
        )
        weights, bias = fit_blend(
            scores, dataset.labels, possible, counts, self.usual_calibration.weights, np.array(least)
        )
        return Calibration(weights, bias, uncertain_below(softmax(np.tensordot(weights, scores, 1) + bias)))

    def export(
        self, calibration: Calibration, validation: Sequence[TrainingExample] = ()
    ) -> tuple[dict[str, object], dict[str, bytes]]:
        """The manifest's `model` settings, and every file but the encoder's. A filter needs `validation`."""
        model, dimensions = self.config.model, self._parts["dimensions"]
        logits, bias = np.zeros((len(dimensions), self._labels)), calibration.bias
        for name, weight in zip(self._models, calibration.weights, strict=True):
            logits, bias = logits + weight * self._parts[name], bias + weight * self._bias_of(name)
        dimensions = np.pad(dimensions, ((0, 0), (0, self._targets - dimensions.shape[1])))
        levels = np.zeros(self._targets)
        if self._rating_bias.size:
            share = _LINEAR_DIMENSION_SHARE if self._gnn else 1
            dimensions = (1 - share) * dimensions + share * self._parts["ratings"]
            levels = share * self._rating_bias
        maps, biases, arrays = [logits, dimensions], [bias, levels], dict(self.arrays)
        if model.filter:
            calm, dataset = model.filter.calm, FusionDataset(validation, self.inputs, self._seed)
            # The filter takes a mild emotion for a share of a strong one, which holds only for linear scores.
            linear = [self._parts[name] for name in ("linear", "known") if self._parts[name].size]
            odds = [np.delete(part - part[:, calm, None], calm, 1) for part in linear or [logits]]
            views = np.hstack((*odds, dimensions[:, dimensions.any(0)]))
            points, centre, prior = fit_filter(
                dataset.concluded(self.score), dataset, views, self._targets, calm
            )
            maps, biases, arrays = [*maps, points], [*biases, centre], arrays | prior
        arrays |= {"blend": np.hstack(maps), "bias": np.concatenate(biases)}
        model = msgspec.structs.replace(
            model, uncertain_below=model.uncertain_below or calibration.uncertain_below
        )
        features = pack({name: array.astype(np.float32) for name, array in arrays.items()})
        return msgspec.json.decode(msgspec.json.encode(model)), self.files | {
            "features.safetensors": features
        }

    def _bias_of(self, name: str) -> Array | float:
        return self._linear_bias if name == "linear" else 0.0

    def _fit_linear(self, dataset: FusionDataset) -> tuple[Array, Array, Array]:
        """Weights for strangers and then for known voices, the former's biases, and the voices' offsets."""
        config, labels, width = self.config, dataset.labels, self.inputs.summary_width
        offsets = np.zeros((dataset.voices.max() + 1, width), np.float32)
        if not (self._linear_columns.size and self._labels):
            return np.zeros((width, 0)), np.zeros(0), offsets
        used = (
            (labels >= 0)
            & (dataset.kinds != "burst")
            & (dataset.hops >= min(_MIN_HOPS, np.median(dataset.hops)))
        )
        used |= (labels >= 0) & ~np.isin(labels, labels[used])
        present, voices = np.unique(dataset.voices[used], return_inverse=True)
        design = np.eye(self._labels, dtype=np.float32)[labels[used]]
        effects = separate(dataset.summaries[used, 0], design, voices, dataset.kinds[used] == "labelled")
        offsets[present], columns = effects.offsets, self._linear_columns
        weights, bias = discriminant(effects, columns, config.offset_weight, config.ridge)
        if config.model.filter:
            weights = np.hstack(
                (weights, discriminant(effects, columns, _KNOWN_OFFSET_WEIGHT, _TRANSFER_RIDGE)[0])
            )
        return weights, bias, offsets

    def _fit_ratings(self, dataset: FusionDataset) -> tuple[Array, Array]:
        """The linear path's arousal and valence, in a model with a speaker filter."""
        ratings = np.array([one.dimensions for one in dataset.examples])
        used = (dataset.kinds == "labelled") & (dataset.hops >= _MIN_HOPS) & np.isfinite(ratings).all(1)
        if not (self.config.model.filter and self._linear_columns.size and used.any()):
            return np.zeros((self.inputs.summary_width, 0)), np.zeros(0)
        read = np.isin(np.arange(self.inputs.summary_width), self._linear_columns)
        return regression(dataset.summaries[used, 0] * read, ratings[used], _TRANSFER_RIDGE)

    def _fit_forest(self, dataset: FusionDataset, weights: Array, run: Run) -> dict[str, Array]:
        labelled = dataset.labels >= 0
        rows = np.concatenate(dataset.rows()[labelled, :2][..., self.inputs.forest_columns])
        forest = RandomForestClassifier(
            self.config.trees,
            min_samples_leaf=2,
            max_leaf_nodes=self.config.max_leaves,
            max_samples=min(len(rows), 20_000),
            n_jobs=run.jobs,
            random_state=run.seed,
        )
        return forest_arrays(
            forest.fit(rows, dataset.labels[labelled].repeat(2), weights[labelled].repeat(2))
        )


def fit_and_calibrate(
    examples: Sequence[TrainingExample], config: FitConfig, run: Run
) -> tuple[Fitted, Calibration]:
    """Fit to everyone, with the blend of a trial fit that left every fourth speaker out."""
    held_out = set(sorted({one.speaker for one in examples})[1::4])
    trial = [one for one in examples if one.speaker not in held_out]
    labels = {one.label for one in examples} - {None}
    fitted = Fitted(examples, config, run)
    if not (held_out and labels) or labels - {one.label for one in trial}:
        return fitted, fitted.usual_calibration
    trial_run = replace(run, checkpoints=run.checkpoints and run.checkpoints / "trial")
    return fitted, Fitted(trial, config, trial_run).calibrate([x for x in examples if x.speaker in held_out])
