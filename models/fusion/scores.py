"""Rows to the scores of the forest, the GNN and the linear path, and those to a prediction."""

import numpy as np

from ...core.arrays import Array
from ...core.softmax import softmax
from ..backends.devices import Graph
from ..bundle.settings import FilterSettings
from ..forest import Forest
from ..interface import Adaptation, Prediction
from .inputs import RowBuilder
from .speaker_filter import FilterPrior, SpeakerFilter

# A forest's zero is one tree short of a vote, not certainty.
FOREST_FLOOR = 0.02
# The linear path was fitted on whole utterances, and counts in full from this many hops on.
_FULL_HOPS = 6


def score_rows(
    rows: Array, inputs: RowBuilder, forest: Forest | None, gnn: Graph | None, linear: Array
) -> Array:
    """Side by side: the forest's log votes, the GNN's outputs, and the linear path's."""
    parts = [np.log(forest.predict(rows[:, inputs.forest_columns]) + FOREST_FLOOR)] if forest else []
    parts += [gnn(rows)[0]] if gnn else []
    # In single precision, BLAS rounds a row differently by its place among other streams' rows.
    return np.concatenate([*parts, rows[:, : len(linear)].astype(float) @ linear], 1, dtype=float)


class Blend:
    """Scores to predictions. A stranger is judged by a blend of them; a known voice by the filter too.

    `blend` maps scores to the labels' logits, then to dimensions, then to the filter's points.
    """

    def __init__(
        self,
        arrays: dict[str, Array],
        labels: int,
        targets: int,
        settings: FilterSettings | None,
        models: list[str],
    ) -> None:
        self._labels, self._ends, self._models = labels, labels + targets, models if labels else []
        self._blend, self._bias = arrays["blend"].astype(float), arrays["bias"].astype(float)
        self.prior = (
            FilterPrior(settings, arrays["label_means"], arrays["offset_spread"]) if settings else None
        )
        self._offset_dimensions = arrays["offset_dimensions"] * settings.dimension_share if settings else None

    def new_speaker(self, *, learns: bool) -> Adaptation:
        """The state of a stranger."""
        return SpeakerFilter(self.prior, learns=learns) if self.prior else Adaptation()

    def points(self, scores: Array) -> Array:
        """What the filter learns from."""
        return scores @ self._blend[:, self._ends :] + self._bias[self._ends :]

    def judge(self, scores: Array, hops: Array, speaker: Adaptation) -> tuple[Array, Array, Array]:
        """Probabilities, dimensions, and the logits for a stranger, of rows that sum up so many `hops`."""
        blended = scores @ self._blend + self._bias
        logits = plain = blended[:, : self._labels] * np.minimum(hops / _FULL_HOPS, 1)[:, None]
        dimensions = blended[:, self._labels : self._ends]
        if self.prior and isinstance(speaker, SpeakerFilter):
            settings = self.prior.settings
            known = speaker.log_probabilities(np.ascontiguousarray(blended[:, self._ends :]), hops)
            settled = speaker.settled
            logits = (
                settings.filter_first + settled * (settings.filter_later - settings.filter_first)
            ) * known
            logits += (1 - settled) * settings.blend_first * plain
            logits[:, settings.calm] += settings.calm_first + settled * (
                settings.calm_later - settings.calm_first
            )
            dimensions = dimensions - speaker.offset @ self._offset_dimensions
        return softmax(logits) if self._labels else logits, np.minimum(np.maximum(dimensions, -1), 1), plain

    def predictions(self, scores: Array, hops: Array, speaker: Adaptation) -> list[Prediction]:
        """`judge`, with each model's own probabilities for a stranger."""
        probabilities, dimensions, plain = self.judge(scores, hops, speaker)
        own = {}
        if "forest" in self._models:
            votes = np.maximum(np.exp(scores[:, : self._labels]) - FOREST_FLOOR, 0)
            own["forest"] = votes / votes.sum(1, keepdims=True)
            plain = plain - scores[:, : self._labels] @ self._blend[: self._labels, : self._labels]
        if "gnn" in self._models:
            own["gnn"] = softmax(plain)
        return [
            Prediction(
                probabilities[row], dimensions[row], {name: values[row] for name, values in own.items()}
            )
            for row in range(len(scores))
        ]
