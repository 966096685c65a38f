"""What the pipeline asks of a model, whichever recipe made it."""

from dataclasses import dataclass, field
from typing import Protocol

from ..core.arrays import Array


@dataclass(frozen=True, slots=True)
class Prediction:
    """Probabilities follow the bundle's `labels` and dimensions its `targets`; either may be empty."""

    probabilities: Array
    dimensions: Array
    by_model: dict[str, Array] = field(default_factory=dict)


class UtteranceModel(Protocol):
    """A waveform model's state for one utterance."""

    def hear(self, hop: Array) -> Prediction:
        """Take the next 200 ms at 16 kHz, and predict from the utterance so far."""

    def finish(self) -> Prediction:
        """The prediction for the whole utterance."""


class WaveformModel(Protocol):
    """A model that computes its own features from the samples, as the papers' models do."""

    def listen(self, memory: dict[str, object]) -> UtteranceModel:
        """Fresh state for an utterance. `memory` lasts as long as its speaker, and must stay bounded."""
