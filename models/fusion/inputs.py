"""The rows that the forest and the GNN read, built the same way in training and in use."""

import numpy as np

from ...core.arrays import Array
from ...core.graph_stream import GRAPH_FEATURES
from ...core.measures import MEASURES
from ...core.summary import Summariser, layout
from ...core.timing import WINDOW_HOPS
from ..encoder.shape import EncoderShape

MOTIF_WIDTH = 4 * len(MEASURES)
# How much of the window is full, how far a version 1 baseline is trusted, and how full the motif is.
CONDITIONS = 3
_LIMIT = np.float32(5)


class RowBuilder:
    """A row is a standardised summary, the speaker's motif, the graph measures against it, and conditions."""

    def __init__(
        self, arrays: dict[str, Array], encoder: EncoderShape | None, against_motif: bool = True
    ) -> None:
        self._arrays, self._encoder_width = arrays, encoder.output_width if encoder else 0
        self.layout = layout(len(GRAPH_FEATURES), arrays["codebook"].shape[1], self._encoder_width)
        self.summary_width = max(span.stop for span in self.layout.values())
        self._against = len(MEASURES) if against_motif else 0
        self.width = self.summary_width + MOTIF_WIDTH + self._against + CONDITIONS
        # The forest reads graph measures, MFCC and prosody, and all that comes of the motif.
        self.forest_columns = np.r_[: self.layout["prosody"].stop, self.summary_width : self.width]

    def summariser(self) -> Summariser:
        """The state of an utterance that is about to begin."""
        return Summariser(self._arrays["codebook"], self._arrays["word_scale"], self._encoder_width)

    def standardise(self, summaries: Array) -> Array:
        """Summaries in the training speakers' standard deviations."""
        return (summaries - self._arrays["summary_mean"]) * self._arrays["summary_scale"]

    def rows(self, standard: Array, hops: Array, motif: Array, utterances: int, trust: float = 0) -> Array:
        """The inputs for summaries of so many `hops`, by a speaker who has finished `utterances`."""
        arrays, first, count = self._arrays, self.summary_width, self._against
        rows = np.empty((len(standard), self.width), np.float32)
        rows[:, :first] = standard
        familiarity = utterances / (utterances + 4)
        rows[:, first : first + MOTIF_WIDTH] = (
            (motif - arrays["motif_mean"]) * arrays["motif_scale"] * familiarity
        )
        usual = (motif[:count] - arrays["summary_mean"][:count]) * arrays["summary_scale"][:count]
        rows[:, first + MOTIF_WIDTH : -CONDITIONS] = (standard[:, :count] - usual) * (
            utterances / (utterances + 1)
        )
        rows[:, -3] = np.minimum(hops / WINDOW_HOPS, 1)
        rows[:, -2:] = trust, familiarity
        return np.minimum(np.maximum(rows, -_LIMIT, out=rows), _LIMIT, out=rows)
