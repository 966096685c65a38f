"""Running a `pentari` or `graph` bundle in the monitor."""

from collections import deque
from functools import cached_property
from typing import cast

import numpy as np

from ....core.arrays import Array
from ....core.motif import MOMENTS, moments
from ...bundle.format import Bundle
from ...forest import Forest
from ...interface import Prediction
from ..stored import stored_settings
from .classifier import Linear, joint_verdict, load_classifier
from .features import PaperRow, StreamedRow
from .settings import FEATURE_VERSION, GraphSettings, PentariSettings

UTTERANCE_FILE, MOTIF_FILE = "utterance.safetensors", "motif.safetensors"
# About as many utterances as an EMODB motif has.
_MOTIF_UTTERANCES = 8


def graph_settings(bundle: Bundle) -> PentariSettings | GraphSettings:
    """The settings that a `pentari` or `graph` bundle was fitted with."""
    if bundle.manifest.recipe == "pentari":
        return stored_settings(bundle, PentariSettings, FEATURE_VERSION)
    return stored_settings(bundle, GraphSettings, FEATURE_VERSION)


class GraphClassifiers:
    """A bundle's verdicts on rows of all the measures. Each classifier is read when first needed."""

    def __init__(self, bundle: Bundle) -> None:
        self.settings = graph_settings(bundle)
        self._bundle, self._columns = bundle, self.settings.columns()

    def of_utterances(self, rows: Array) -> Array:
        """Probabilities for one row, or for each of a table."""
        return self._by_utterance.predict(rows[..., self._columns])

    def of_group(self, rows: Array) -> Array:
        """Probabilities for utterances that share one emotion."""
        if self.settings.group == "vote":
            return joint_verdict(self.of_utterances(rows))
        return self._by_motif.predict(moments(rows[:, self._columns]).ravel())

    @cached_property
    def _by_utterance(self) -> Forest | Linear:
        return load_classifier(self._bundle, UTTERANCE_FILE, self.settings.classifier, len(self._columns))

    @cached_property
    def _by_motif(self) -> Forest | Linear:
        width = len(MOMENTS) * len(self._columns)
        return load_classifier(self._bundle, MOTIF_FILE, self.settings.classifier, width)


class GraphModel(GraphClassifiers):
    """The verdict is the utterance's own.

    The motif's is given beside it, and means something only while the speaker's emotion stays the same.
    """

    def listen(self, memory: dict[str, object]) -> "GraphListener":
        """Fresh state for an utterance. `memory` keeps the speaker's latest rows."""
        earlier = cast(deque[Array], memory.setdefault("graph_rows", deque(maxlen=_MOTIF_UTTERANCES - 1)))
        source = PaperRow(self.settings) if isinstance(self.settings, PentariSettings) else StreamedRow()
        return GraphListener(self, source, earlier)

    def predict(self, rows: Array) -> Prediction:
        """For a speaker's (utterances, measures) rows, the last being the utterance in question."""
        verdict = self.of_utterances(rows[-1])
        by_model: dict[str, Array] = {
            self.settings.classifier: verdict,
            self.settings.group: self.of_group(rows),
        }
        return Prediction(verdict, np.empty(0), by_model)


class GraphListener:
    """One utterance."""

    def __init__(self, model: GraphModel, source: PaperRow | StreamedRow, earlier: deque[Array]) -> None:
        self._model, self._source, self._earlier = model, source, earlier

    def hear(self, hop: Array) -> Prediction:
        """Take the next 200 ms, and predict from the utterance so far."""
        self._source.push(hop)
        return self._model.predict(np.array([*self._earlier, self._source.row()]))

    def finish(self) -> Prediction:
        """The prediction for the whole utterance, which joins its speaker's motif."""
        rows = np.array([*self._earlier, self._source.row()])
        self._earlier.append(rows[-1])
        return self._model.predict(rows)


load = GraphModel
