"""A model with the user's labels learned on top, by `train --from`."""

from dataclasses import dataclass, fields, replace

import msgspec
import numpy as np

from ..core.arrays import Array
from .backends.calls import Steps
from .bundle.format import Bundle, damaged, pack
from .interface import Adaptation, Hops, Model, Prediction, SpeakerHistory, UtteranceModel, Verdict

# Added to the base model's probabilities, so that the head can overturn a zero.
FLOOR = 0.02
NEIGHBOURS = 5


@dataclass(frozen=True)
class Head:
    """A linear correction of log-probabilities, for speech that resembles the clips it was fitted to.

    Its labels are the base model's, then any new ones. Embeddings have unit length.
    """

    weights: Array  # (width, labels)
    bias: Array  # (labels,)
    examples: Array  # (clips, width)
    # The likeness to the examples at which the correction begins, and at which it is whole.
    likeness_range: Array
    # For each of the base model's labels, how far a sure verdict of it stands: near 1 if no clip had it.
    kept: Array

    def apply(self, base: Array, embeddings: Array) -> Array:
        """(rows, labels) probabilities, from the base model's."""
        units, (low, high) = unit_length(embeddings), self.likeness_range
        strength = np.clip((likeness(units @ self.examples.T) - low) / (high - low), 0, 1)
        strength *= 1 - (base**2 * self.kept).max(axis=1)
        base = padded(base, len(self.bias))
        scores = np.log(base + FLOOR) + units @ self.weights + self.bias
        powers = np.exp(scores - scores.max(axis=1, keepdims=True))
        return base + strength[:, None] * (powers / powers.sum(axis=1, keepdims=True) - base)


class AdaptedModel:
    """Arousal, valence and what is learned of each speaker stay the base model's own."""

    def __init__(self, base: Model, head: Head) -> None:
        self._base, self._head = base, head
        self.device, self.encoder = base.device, base.encoder
        self.uncertain_below, self.levels_pre_roll = base.uncertain_below, base.levels_pre_roll

    def new_speaker(self, *, learns: bool) -> Adaptation:
        """The state of a stranger."""
        return self._base.new_speaker(learns=learns)

    def new_utterance(self) -> UtteranceModel:
        """The state of an utterance that is about to begin."""
        return _AdaptedUtterance(self._base.new_utterance(), self._head)


@dataclass(frozen=True)
class _AdaptedUtterance:
    base: UtteranceModel
    head: Head

    def push(self, hops: Hops, speakers: list[SpeakerHistory]) -> Steps[list[Prediction]]:
        predictions = yield from self.base.push(hops, speakers)
        return self._adapted(predictions, np.array([prediction.embedding for prediction in predictions]))

    def conclude(self, speaker: SpeakerHistory, hops: int) -> Steps[Verdict]:
        verdict = yield from self.base.conclude(speaker, hops)
        return verdict._replace(
            prediction=self._adapted([verdict.prediction], np.array([verdict.embedding]))[0]
        )

    def _adapted(self, predictions: list[Prediction], embeddings: Array) -> list[Prediction]:
        rows = self.head.apply(np.array([prediction.probabilities for prediction in predictions]), embeddings)
        return [
            replace(
                one, probabilities=row, by_model={n: padded(p, len(row)) for n, p in one.by_model.items()}
            )
            for one, row in zip(predictions, rows, strict=True)
        ]


def with_head(base: Bundle, head: Head, labels: list[str]) -> Bundle:
    """The bundle with one more head. An adapted model can be adapted again."""
    arrays = {field.name: getattr(head, field.name).astype(np.float32) for field in fields(Head)}
    files = base.files | {_head_file(_head_count(base) + 1): pack(arrays)}
    return Bundle.build(msgspec.structs.replace(base.manifest, labels=labels), files)


def split_head(bundle: Bundle) -> tuple[Bundle, Head] | None:
    """What `with_head` was given, or None for a bundle that is not adapted."""
    if not (count := _head_count(bundle)):
        return None
    name, manifest = _head_file(count), bundle.manifest
    try:
        head = Head(**bundle.arrays(name))
        labels = manifest.labels[: len(head.kept)]
    except TypeError as error:
        raise damaged(manifest.name, f"{name} has other arrays than a head's") from error
    files = {other: data for other, data in bundle.files.items() if other != name}
    return Bundle(msgspec.structs.replace(manifest, labels=labels), files), head


def unit_length(rows: Array) -> Array:
    """Each row over its length."""
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)


def likeness(cosines: Array) -> Array:
    """The mean of each row's largest cosines."""
    return np.sort(cosines, axis=1)[:, -NEIGHBOURS:].mean(axis=1)


def padded(probabilities: Array, labels: int) -> Array:
    """With zeros for the new labels."""
    whole = np.zeros((*probabilities.shape[:-1], labels))
    whole[..., : probabilities.shape[-1]] = probabilities
    return whole


def _head_file(number: int) -> str:
    return f"head-v1-{number}.safetensors"


def _head_count(bundle: Bundle) -> int:
    return sum(name.startswith("head-v1-") for name in bundle.files)
