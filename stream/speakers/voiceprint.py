"""Comparing voices. The encoder gives a vector per hop, and the direction of their sum is a voice."""

import numpy as np

from ...core.arrays import Array
from ...models.encoder.shape import VOICE_WIDTH

# A sum of this many hops is half voice and half what happened to be said.
NOISY_HOPS = 3.0
# Older speech fades once a print holds a minute of it.
_MEMORY_HOPS = 300


def directions(sums: Array, hops: Array | float) -> Array:
    """Unit vectors, lengthened to undo the noise in short sums: dot products then compare at any length."""
    return sums * np.sqrt((1 + NOISY_HOPS / hops) / ((sums * sums).sum(-1) + 1e-12))[..., None]


class Voiceprint:
    """The mean of one speaker's utterances' directions, so a dot product is a mean similarity to them.

    It is not scaled back to unit length: a print of several people would then attract still more.
    """

    def __init__(self) -> None:
        self.hops = 0.0
        self.direction = np.zeros(VOICE_WIDTH)

    def add(self, direction: Array, hops: float) -> None:
        """Add an utterance or another print. Each hop counts the same, so shouting does not outweigh calm."""
        self.direction = self.direction + hops / (self.hops + hops) * (direction - self.direction)
        self.hops = min(self.hops + hops, _MEMORY_HOPS)
