"""Examples in, a bundle's settings and files out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np
import torch
from sklearn.ensemble import RandomForestClassifier

from ...core.arrays import Array
from ...models.bundle.format import pack
from ...models.bundle.settings import ModelSettings
from ...models.forest import Forest
from ...models.fusion.gnn import EmotionNetwork
from ...models.fusion.inputs import forest_columns
from ...models.fusion.model import forest_scores, softmax, summary_layout
from ..fit.export_forest import forest_arrays
from ..fit.export_onnx import gnn_files
from ..recipe import Run
from .calibration import fit_blend, uncertain_below
from .dataset import FusionDataset
from .examples import TrainingExample
from .lda import discriminant, separate
from .scaling import fit_scaling
from .train_gnn import network_scores, train_network

# The usual weights of the forest, the GNN's graph path and its direct path.
_USUAL = np.array([0.08, 0.3, 0.4])
# Likelihood alone would all but drop the graph path, though validation recall is better with it.
_LEAST = np.array([0.01, 0.18, 0.04])
_USUAL_ALONE = np.array([1.8])
# A baseline removes most of a voice's offset, so the discriminant for known voices need not avoid it.
_KNOWN_OFFSET_WEIGHT = 0.1
_MIN_HOPS = 4


@dataclass(frozen=True)
class FitConfig:
    """What to fit. `calm` is the index of the label that baselines are measured from."""

    model: ModelSettings
    epochs: int = 0
    trees: int = 100
    max_leaves: int | None = None
    ridge: float = 1.0
    offset_weight: float = 1.0
    calm: int | None = None
    assumed_weight: float = 1.0


@dataclass(frozen=True)
class Blend:
    """The models' weights, the labels' biases and the confidence that a verdict needs."""

    weights: Array
    bias: Array
    uncertain_below: float = 0.0


class Fitted:
    """A forest and a GNN, either of which may be absent, before their blend is known."""

    def __init__(self, lessons: Sequence[TrainingExample], design: FitConfig, run: Run) -> None:
        self.design, self._labels = design, len(lessons[0].shares)
        self.arrays = fit_scaling([lesson.heard for lesson in lessons], run.seed)
        practice, layout = FusionDataset(lessons, self.arrays), summary_layout(design.model, self.arrays)
        self._width, self._columns = practice.scaler.width, forest_columns(layout, practice.scaler.width)
        self.network: EmotionNetwork | None = None
        self.forest: dict[str, Array] | None = None
        guesses, offsets = (
            np.zeros(0),
            np.zeros((practice.voices.max() + 1, len(practice.scaler.mean)), np.float32),
        )
        if design.model.network:
            torch.manual_seed(run.seed)
            self.network = EmotionNetwork(
                design.model.network, layout, self._labels, len(lessons[0].dimensions)
            )
            if self._labels:
                guesses, offsets = self._fit_direct_path(self.network, practice)
        practice.simulate_histories(self.arrays, guesses, design.calm, run.seed)
        weights = practice.weights(design.assumed_weight)
        if self.network:
            train_network(self.network, practice, weights, offsets, design.epochs, run)
        if self._labels and design.trees:
            self.forest = self._fit_forest(practice, weights, run)

    @property
    def usual_blend(self) -> Blend:
        """The blend when there is nobody to validate on."""
        return Blend(_USUAL if self.network else _USUAL_ALONE, np.zeros(self._labels))

    def scores(self, practice: FusionDataset) -> Array:
        """(models, lessons, labels) for strangers."""
        votes = np.ones((len(practice.lessons), self._labels))
        if self.forest:
            rows = np.array([practice.rows(i)[-1, self._columns] for i in range(len(votes))])
            votes = Forest(self.forest).predict(rows)
        paths = network_scores(self.network, practice) if self.network else ()
        return np.array([forest_scores(votes), *paths])

    def validate(self, lessons: Sequence[TrainingExample]) -> Blend:
        """The blend that suits these lessons, whose speakers it has not heard."""
        labelled = [lesson for lesson in lessons if lesson.acted and lesson.label is not None]
        if not labelled:
            return self.usual_blend
        practice = FusionDataset(labelled, self.arrays)
        scores, possible = self.scores(practice), np.array([lesson.possible for lesson in labelled])
        views = len({lesson.heard.view for lesson in labelled})
        counts = practice.weights(self.design.assumed_weight) / views
        weights, bias = fit_blend(
            scores, practice.labels, possible, counts, self.usual_blend.weights, _LEAST[: len(scores)]
        )
        return Blend(weights, bias, uncertain_below(softmax(np.tensordot(weights, scores, 1) + bias)))

    def export(self, blend: Blend) -> tuple[dict[str, object], dict[str, bytes]]:
        """The manifest's `model` settings, and every file but the encoder's. Call it once."""
        files = {"forest.safetensors": pack(self.forest)} if self.forest else {}
        if self.network:
            self.network.weigh_paths(*blend.weights[1:].tolist())
            files |= gnn_files(self.network, self._width)
        arrays = self.arrays | {"blend": np.array([blend.weights[0], 1]), "bias": blend.bias}
        files["features.safetensors"] = pack(
            {name: array.astype(np.float32) for name, array in arrays.items()}
        )
        model = msgspec.structs.replace(
            self.design.model, adapts=self.design.calm is not None, uncertain_below=blend.uncertain_below
        )
        return msgspec.json.decode(msgspec.json.encode(model)), files

    def _fit_direct_path(self, network: EmotionNetwork, practice: FusionDataset) -> tuple[Array, Array]:
        """Returns its probabilities for each lesson, and the voices' offsets."""
        design, labels = self.design, practice.labels
        used = (labels >= 0) & (practice.hops >= min(_MIN_HOPS, np.median(practice.hops)))
        used |= (labels >= 0) & ~np.isin(labels, labels[used])
        summaries = practice.conclusions.clip(-5, 5)
        effects = separate(
            summaries[used], practice.design[used], practice.voices[used], practice.acted[used]
        )
        columns = np.r_[tuple(network.spans)]
        stranger = known = discriminant(effects, columns, design.offset_weight, design.ridge)
        if design.calm is not None:
            known = discriminant(effects, columns, _KNOWN_OFFSET_WEIGHT, design.ridge)
            # A calibrated voice is placed where ordinary speech lies, which is not quite acted neutrality.
            calm = practice.design[np.argmin(np.where(labels == design.calm, practice.acted, 2))]
            self.arrays |= {"label_means": effects.label_means, "calm_mean": calm @ effects.label_means}
        network.set_discriminants(stranger, known)
        offsets = np.pad(effects.offsets, ((0, practice.voices.max() + 1 - len(effects.offsets)), (0, 0)))
        return softmax((summaries @ stranger[0].T + stranger[1]) * _USUAL[2]), offsets

    def _fit_forest(self, practice: FusionDataset, weights: Array, run: Run) -> dict[str, Array]:
        random = np.random.default_rng(run.seed)
        labelled = np.flatnonzero(practice.labels >= 0)
        rows = []
        for index in labelled.tolist():
            hops = practice.hops[index]
            rows.append(
                practice.rows(index, random)[[hops - 1, random.integers(hops // 3, hops)]][:, self._columns]
            )
        forest = RandomForestClassifier(
            self.design.trees,
            min_samples_leaf=2,
            max_leaf_nodes=self.design.max_leaves,
            max_samples=min(2 * len(rows), 20_000),
            n_jobs=run.jobs,
            random_state=run.seed,
        )
        labels, weights = practice.labels[labelled], weights[labelled]
        return forest_arrays(forest.fit(np.concatenate(rows), labels.repeat(2), weights.repeat(2)))


def fit_and_validate(lessons: Sequence[TrainingExample], design: FitConfig, run: Run) -> tuple[Fitted, Blend]:
    """Fit to everyone, with the blend of a trial fit that left every fourth speaker out."""
    held_out = set(sorted({lesson.speaker for lesson in lessons})[1::4])
    trial = [lesson for lesson in lessons if lesson.speaker not in held_out]
    labels = {lesson.label for lesson in lessons} - {None}
    fitted = Fitted(lessons, design, run)
    if not (held_out and labels) or labels - {lesson.label for lesson in trial}:
        return fitted, fitted.usual_blend
    trial_run = replace(run, checkpoints=run.checkpoints and run.checkpoints / "trial")
    return fitted, Fitted(trial, design, trial_run).validate([x for x in lessons if x.speaker in held_out])
