"""Running a `pentari` or `graph` bundle in the monitor."""

from collections import deque
from typing import cast

import msgspec
import numpy as np

from ...core.arrays import Array
from ...core.motif import MOMENTS, moments
from ..bundle import Bundle, damaged
from ..interface import Prediction
from .graph_classifier import load_classifier
from .graph_features import PaperRow, StreamedRow
from .graph_settings import GRAPHS_VERSION, GraphSettings, PentariSettings

UTTERANCE_FILE, MOTIF_FILE = "utterance.safetensors", "motif.safetensors"
# About as many utterances as an EMODB motif has.
_MOTIF_UTTERANCES = 8


def load(bundle: Bundle) -> "GraphModel":
    """The bundle's model, checked."""
    manifest = bundle.manifest
    if manifest.settings.get("graphs_version") != GRAPHS_VERSION or manifest.targets:
        raise damaged(manifest.name, "it was trained on another version of the graph measures")
    try:
        if manifest.recipe == "pentari":
            return GraphModel(bundle, msgspec.convert(manifest.settings, PentariSettings))
        return GraphModel(bundle, msgspec.convert(manifest.settings, GraphSettings))
    except msgspec.ValidationError as error:
        raise damaged(manifest.name, error) from error


class GraphModel:
    """The verdict is the utterance's own.

    The motif's is given beside it, and means something only while the speaker's emotion stays the same.
    """

    def __init__(self, bundle: Bundle, settings: PentariSettings | GraphSettings) -> None:
        self._settings, self._columns = settings, settings.columns()
        kind, width = settings.classifier, len(self._columns)
        self._by_utterance = load_classifier(bundle, UTTERANCE_FILE, kind, width)
        self._by_motif = load_classifier(bundle, MOTIF_FILE, kind, len(MOMENTS) * width)

    def listen(self, memory: dict[str, object]) -> "GraphListener":
        """Fresh state for an utterance. `memory` keeps the speaker's latest rows."""
        earlier = cast(deque[Array], memory.setdefault("graph_rows", deque(maxlen=_MOTIF_UTTERANCES - 1)))
        source = PaperRow(self._settings) if isinstance(self._settings, PentariSettings) else StreamedRow()
        return GraphListener(self, source, earlier)

    def predict(self, rows: Array) -> Prediction:
        """For a speaker's (utterances, measures) rows, the last being the utterance in question."""
        rows = rows[:, self._columns]
        verdict = self._by_utterance.predict(rows[-1])
        motif = self._by_motif.predict(moments(rows).ravel())
        return Prediction(verdict, np.empty(0), {self._settings.classifier: verdict, "motif": motif})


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
