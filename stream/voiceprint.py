"""Comparing voices. The encoder gives a vector per hop, and the direction of their sum is a voice."""

import numpy as np

from ..core.arrays import Array
from ..models.encoder_shape import VOICE_WIDTH

# A sum of this many hops is half voice and half what happened to be said.
NOISY_HOPS = 4.0
# Older speech fades once a print holds a minute of it.
_MEMORY_HOPS = 300


def directions(sums: Array, hops: Array | float) -> Array:
    """Unit vectors, lengthened to undo the noise in short sums: dot products then compare at any length."""
    return sums * np.sqrt((1 + NOISY_HOPS / hops) / ((sums * sums).sum(-1) + 1e-12))[..., None]


class Voiceprint:
    """The running direction of one speaker's utterances."""

    def __init__(self) -> None:
        self.hops = 0.0
        self.total = self.direction = np.zeros(VOICE_WIDTH)

    def add(self, total: Array, hops: float) -> None:
        """Add a sum of voice vectors. Each hop counts the same, so that shouting does not outweigh calm."""
        keep = min(1.0, _MEMORY_HOPS / (self.hops + hops))
        self.total = (self.total + total * (hops / (np.linalg.norm(total) + 1e-12))) * keep
        self.hops = (self.hops + hops) * keep
        self.direction = directions(self.total, self.hops)
