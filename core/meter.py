"""The input's level, hop by hop."""

import numpy as np

from .arrays import Array
from .kernels import kernel, zeros
from .timing import HOP

# Just below G.711's ceiling of 0.98.
_CLIPPED = 0.97


@kernel(fastmath=True)
def measure_hops(samples: Array, channels: int, position: int, partial: Array) -> Array:
    """The mean power and clipped samples of each hop that interleaved samples complete, as (hops, 2).

    `position` is the first frame's sample count, and `partial` carries the unfinished hop's sums.
    """
    frames = len(samples) // channels
    hops = zeros(((position % HOP + frames) // HOP, 2), np.float64)
    start = 0
    for hop in range(len(hops) + 1):
        end = min((hop + 1) * HOP - position % HOP, frames)
        power, clipped = 0.0, 0.0
        stretch = samples[start * channels : end * channels]
        for i in range(len(stretch)):
            power += np.float64(stretch[i]) * stretch[i]
            clipped += abs(stretch[i]) > _CLIPPED
        partial[0] += power / HOP
        partial[1] += clipped
        if hop < len(hops):
            hops[hop, 0], hops[hop, 1] = partial[0], partial[1]
            partial[0] = partial[1] = 0
        start = end
    return hops
