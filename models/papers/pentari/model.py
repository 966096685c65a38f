"""Running a `pentari` or `graph` bundle in the monitor."""

from collections import deque
from functools import cached_property

import numpy as np

from ....core.arrays import Array
from ....core.motif import MOMENTS, moments
from ...bundle.format import Bundle
from ...forest import Forest
from ...interface import Adaptation, Prediction, SpeakerHistory, Verdict
from ..hop_by_hop import PaperModel, PaperUtterance
from ..load import stored_settings
from .classifier import Linear, joint_verdict, load_classifier
from .features import PaperRow, graph_row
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


class GraphModel(GraphClassifiers, PaperModel):
    """The verdict is the utterance's own.

    The motif's is given beside it, and means something only while the speaker's emotion stays the same.
    """

    levels_pre_roll = False

    def new_speaker(self, *, learns: bool) -> _RecentRows:
        """The state of a stranger."""
        return _RecentRows()

    def new_utterance(self) -> _GraphUtterance:
        """Fresh state for an utterance."""
        return _GraphUtterance(self)

    def predict(self, rows: Array) -> Prediction:
        """For a speaker's (utterances, measures) rows, the last being the utterance in question."""
        verdict = self.of_utterances(rows[-1])
        by_model: dict[str, Array] = {
            self.settings.classifier: verdict,
            self.settings.group: self.of_group(rows),
        }
        return Prediction(verdict, np.empty(0), by_model)


class _RecentRows(Adaptation):
    def __init__(self) -> None:
        self.rows: deque[Array] = deque(maxlen=_MOTIF_UTTERANCES - 1)

    def learn(self, verdict: Verdict) -> None:
        self.rows.append(verdict.evidence)


class _GraphUtterance(PaperUtterance):
    def __init__(self, model: GraphModel) -> None:
        self._model, settings = model, model.settings
        self._paper_row = PaperRow(settings) if isinstance(settings, PentariSettings) else None
        self._graphs: list[Array] = []
        self._rows: list[Array] = []

    def predict(self, samples: Array, graphs: Array, speaker: SpeakerHistory) -> Prediction:
        if self._paper_row:
            self._paper_row.push(samples)
            self._rows.append(self._paper_row.row())
        else:
            self._graphs.append(graphs)
            self._rows.append(graph_row(np.array(self._graphs)))
        return self.verdict(speaker, len(self._rows)).prediction

    def verdict(self, speaker: SpeakerHistory, hops: int) -> Verdict:
        row = self._rows[hops - 1]
        return Verdict(self._model.predict(np.array([*speaker.adaptation.rows, row])), hops, row, row)


load = GraphModel
