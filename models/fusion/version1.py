"""A version 1 bundle's forest and recurrent GNN, which read summaries less the speaker's baseline."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.softmax import softmax
from ..backends.calls import Values
from ..backends.devices import bundle_graph
from ..bundle.format import Bundle
from ..interface import Prediction, SpeakerHistory, Verdict, mean_prediction
from .model import FusionModel
from .scores import FOREST_FLOOR
from .version1_baseline import OffsetAdaptation


class Version1Model(FusionModel):
    """Its scores are already predictions. Its GNN takes one utterance at a time, on the CPU."""

    def open_heads(self, bundle: Bundle) -> None:
        """Load what turns rows into predictions."""
        labels, width = len(bundle.manifest.labels), self.inputs.summary_width
        self.check_arrays(bundle, blend=(2,), bias=(labels,))
        if self.settings.adapts:
            self.check_arrays(bundle, label_means=(labels, width), calm_mean=(width,))
        self.embedded = slice(None)
        if network := self.settings.network:
            self.gnn = bundle_graph(bundle, "gnn")
            self._first_state = np.zeros((len(network.vertices), 1, network.width), np.float32)

    def new_speaker(self, *, learns: bool) -> OffsetAdaptation:
        """The state of a stranger."""
        return OffsetAdaptation(self.arrays, adapts=self.settings.adapts, learns=learns)

    def rows(self, summaries: Array, hops: Array, speaker: SpeakerHistory) -> Array:
        """The forest's and the GNN's inputs."""
        known = speaker.adaptation
        return self.inputs.rows(
            summaries - known.offset, hops, speaker.motif, speaker.utterances, known.settled
        )

    def score(self, calls: list[Values]) -> list[Values]:
        """As a `Network`: rows and the GNN's state in; a prediction for each row, and the next state, out."""
        return [self._predict(*inputs) for inputs in calls]

    def updates(self, scores: Any, hops: Array, speaker: SpeakerHistory) -> list[Prediction]:
        """A prediction for each row."""
        return scores

    def verdict(self, scores: Sequence[Any], summary: Array, hops: int, speaker: SpeakerHistory) -> Verdict:
        """An utterance's result, from its concluding hops."""
        prediction = mean_prediction(list(scores))
        return Verdict(prediction, hops, (summary, prediction.probabilities), summary)

    def _predict(self, rows: Array, state: Array | None) -> Values:
        (forest_weight, gnn_weight), bias = self.arrays["blend"], self.arrays["bias"]
        own: dict[str, Array] = {}
        blended = np.zeros((len(rows), len(bias))) + bias
        dimensions = blended[:, :0]
        if self.forest:
            own["forest"] = self.forest.predict(rows[:, self.inputs.forest_columns])
            blended += forest_weight * np.log(own["forest"] + FOREST_FLOOR)
        if self.gnn:
            scores, dimensions, state = self.gnn(rows, self._first_state if state is None else state)
            if len(bias):
                own["gnn"] = softmax(scores * gnn_weight + bias)
                blended += gnn_weight * scores
        verdicts = softmax(blended) if len(bias) else blended
        return [
            Prediction(verdicts[row], dimensions[row], {name: values[row] for name, values in own.items()})
            for row in range(len(rows))
        ], state
