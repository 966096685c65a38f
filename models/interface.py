"""What the pipeline asks of a model, whichever recipe made it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from ..core.arrays import Array
from ..core.motif import RollingMotif
from ..core.timing import WINDOW_HOPS
from .backends.calls import Steps

if TYPE_CHECKING:
    from .encoder.streaming import SpeechEncoder


@dataclass(slots=True)
class Prediction:
    """Probabilities follow the bundle's `labels` and dimensions its `targets`; either may be empty."""

    probabilities: Array
    dimensions: Array
    by_model: dict[str, Array] = field(default_factory=dict)
    # Of the utterance so far, where the model has one.
    embedding: Array | None = None


class Hops(NamedTuple):
    """What models read: a row for each hop. `moments`, the encoder's output, has no columns without one."""

    samples: Array
    graphs: Array
    descriptors: Array
    mel: Array
    moments: Array


class Verdict(NamedTuple):
    """A whole utterance's result. `evidence` is what the model's `Adaptation` needs to learn from it."""

    prediction: Prediction
    hops: int
    evidence: Any = None
    embedding: Array | None = None


class Adaptation:
    """What a model has learned of one speaker, in bounded memory. This base learns nothing."""

    @property
    def baseline(self) -> str:
        """`none`, `auto` or `calibrated`: what the next estimate will rest on."""
        return "none"

    @property
    def settled(self) -> float:
        """How well the speaker's usual voice is known, from 0 to 1."""
        return 0.0

    @property
    def distance(self) -> float | None:
        """How far their recent speech is from their usual voice. None leaves that to the motif."""
        return None

    def learn(self, verdict: Verdict) -> None:
        """Take a finished utterance of unknown emotion."""

    def learn_calm(self, verdict: Verdict) -> None:
        """Take an utterance that is known to be calm. It was concluded for a stranger."""

    def learn_in_hindsight(self, verdicts: list[Verdict]) -> None:
        """Take all that the speaker is going to say, in order. `learn` will be given each again."""
        for verdict in verdicts:
            self.learn(verdict)


class SpeakerHistory(NamedTuple):
    """What is known of a speaker before an utterance. It is replaced whenever any of that changes."""

    adaptation: Any
    # The moments of their graph measures, flattened, and how many utterances they have finished.
    motif: Array
    utterances: int


class UtteranceModel(Protocol):
    """A model's state for one utterance. Neither method teaches a speaker's adaptation anything."""

    def push(self, hops: Hops, speakers: list[SpeakerHistory]) -> Steps[list[Prediction]]:
        """A prediction for each of the next hops, given who seems to be speaking in it."""

    def conclude(self, speaker: SpeakerHistory, hops: int) -> Steps[Verdict]:
        """The result for the first `hops`, which proved to be `speaker`'s."""


class Model(Protocol):
    """Weights without state, shared by every stream."""

    # Where it really runs: "cpu" or "cuda".
    device: str
    # A label less probable than this is shown as `uncertain`.
    uncertain_below: float
    # Whether it learned from runs whose pre-roll took the level of the speech after it.
    levels_pre_roll: bool

    @property
    def encoder(self) -> SpeechEncoder | None:
        """The speech encoder whose moments it reads, if any."""

    def new_speaker(self, *, learns: bool) -> Adaptation:
        """The state of a stranger. Unless it `learns`, only calm speech gives it a baseline."""

    def new_utterance(self) -> UtteranceModel:
        """The state of an utterance that is about to begin."""


def stranger(model: Model) -> SpeakerHistory:
    """Someone of whom nothing is known."""
    return SpeakerHistory(model.new_speaker(learns=False), RollingMotif().moments().ravel(), 0)


def concluding_hops(hops: int) -> slice:
    """The hops whose mean is an utterance's result: the last, or every one that has a full window."""
    return slice(min(hops, WINDOW_HOPS) - 1, hops)


def mean_prediction(predictions: list[Prediction], weights: list[float] | None = None) -> Prediction:
    """The average of several predictions."""
    if len(predictions) == 1:
        return predictions[0]
    shares = np.array(weights or [1.0] * len(predictions))
    shares /= shares.sum()
    return Prediction(
        shares @ [prediction.probabilities for prediction in predictions],
        shares @ [prediction.dimensions for prediction in predictions],
        {name: shares @ [p.by_model[name] for p in predictions] for name in predictions[0].by_model},
    )
