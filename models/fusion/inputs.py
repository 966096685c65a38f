"""The rows that the forest and the GNN read, built the same way in training and in use."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.timing import WINDOW_HOPS

MOTIF_WIDTH = 44
# How much of the window is full, how far the baseline is trusted, and how many utterances the motif holds.
CONDITIONS = 3
_LIMIT = np.float32(5)


class SpeakerContext(NamedTuple):
    """What is known of a speaker before an utterance. `offset` is how their voice differs from the usual."""

    offset: Array
    trust: float
    motif: Array
    utterances: int


class Scaler:
    """Standardises summaries and motifs by the training speakers' means and spreads."""

    def __init__(self, arrays: dict[str, Array]) -> None:
        self.mean, self.scale = arrays["summary_mean"], arrays["summary_scale"]
        self._motif_mean, self._motif_scale = arrays["motif_mean"], arrays["motif_scale"]
        self.width = len(self.mean) + MOTIF_WIDTH + CONDITIONS

    def standardise(self, summaries: Array) -> Array:
        """Summaries in standard deviations."""
        return (summaries - self.mean) * self.scale

    def rows(self, standard: Array, hops_before: int, context: SpeakerContext) -> Array:
        """The inputs for consecutive hops of an utterance, from their standardised summaries."""
        rows = np.zeros((len(standard), self.width), np.float32)
        np.subtract(standard, context.offset, out=rows[:, : len(self.mean)])
        familiarity = context.utterances / (context.utterances + 4)
        rows[:, len(self.mean) : -CONDITIONS] = (
            (context.motif - self._motif_mean) * self._motif_scale * familiarity
        )
        rows[:, -3] = np.minimum(np.arange(hops_before + 1, hops_before + 1 + len(rows)) / WINDOW_HOPS, 1)
        rows[:, -2:] = context.trust, familiarity
        return np.minimum(np.maximum(rows, -_LIMIT, out=rows), _LIMIT, out=rows)


def forest_columns(layout: dict[str, slice], width: int) -> Array:
    """The forest reads graph measures, MFCC and prosody, then the motif and the conditions."""
    return np.r_[: layout["prosody"].stop, width - MOTIF_WIDTH - CONDITIONS : width]
