"""Emotion names as corpora and people spell them."""

from collections.abc import Sequence

from ...stream.formats.text import tidy

__all__ = ["canonical", "match", "tidy"]

_SPELLINGS = {
    "angry": "anger ang",
    "bored": "boredom",
    "disgusted": "disgust dis",
    "fearful": "fear fea afraid",
    "guilty": "guilt",
    "happy": "happiness hap joy",
    "neutral": "neu",
    "sad": "sadness",
    "surprised": "surprise",
}
_CANONICAL = {spelling: label for label, spellings in _SPELLINGS.items() for spelling in spellings.split()}


def canonical(label: str) -> str:
    """The shipped model's word for a label, such as "angry" for "anger"; any other label unchanged."""
    return _CANONICAL.get(label, label)


def match(label: str, labels: Sequence[str]) -> str | None:
    """The one of `labels` that means `label`, if any."""
    if label in labels:
        return label
    return next((other for other in labels if canonical(other) == canonical(label)), None)
