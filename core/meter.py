"""The input's level, hop by hop."""

import numpy as np

from .arrays import Array
from .kernels import kernel
from .timing import HOP

# Just below G.711's ceiling of 0.98.
_CLIPPED = 0.97


@kernel(fastmath=True)
def measure_hops(frames: Array, position: int, partial: Array) -> Array:
    """The mean power and clipped samples of each hop that (frames, channels) completes, as (hops, 2).

    `position` is the first frame's sample count, and `partial` carries the unfinished hop's sums.
    """
    hops = np.empty(((position % HOP + len(frames)) // HOP, 2))
    start = 0
    for hop in range(len(hops) + 1):
        end = min((hop + 1) * HOP - position % HOP, len(frames))
        power, clipped = 0.0, 0.0
        for value in frames[start:end].ravel():
            power += np.float64(value) * value
            clipped += abs(value) > _CLIPPED
        partial[0] += power / HOP
        partial[1] += clipped
        if hop < len(hops):
            hops[hop, 0], hops[hop, 1] = partial[0], partial[1]
            partial[:] = 0
        start = end
    return hops
