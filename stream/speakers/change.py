"""Finding where the speaker changes within a run of speech."""

import numpy as np

from ...core.arrays import Array
from ...core.kernels import kernel, zeros
from ...core.voiceprint import VOICED, same_voice

# A change needs this many hops on each side, and is found at most 1.8 s after it.
SIDE_HOPS = 5
_LATEST_HOPS = 9


@kernel()
def find_change(
    sums: Array, known: Array, coefficients: Array, threshold: float, pause: float, known_weight: float
) -> int:
    """How many hops came before a change, or 0. Row n of `sums` is the voiceprint of the first n hops."""
    hops = len(sums) - 1
    newest, lowest, best = hops - SIDE_HOPS + 1, threshold, 0
    after = zeros(sums.shape[1], np.float32)
    for cut in range(max(SIDE_HOPS, hops - _LATEST_HOPS), newest + 1):
        # The network looks back, so the hop at the cut holds both voices.
        for k in range(len(after)):
            after[k] = sums[hops, k] - sums[cut + 1, k]
        # A side that is nobody known scores 0, as do both.
        earlier = later = one_person = 0.0
        for voice in known:
            first, second = same_voice(sums[cut], voice, coefficients), same_voice(after, voice, coefficients)
            earlier, later = max(earlier, first), max(later, second)
            one_person = max(one_person, first + second)
        score = same_voice(sums[cut], after, coefficients) - known_weight * (earlier + later - one_person)
        score -= pause * (1 - (sums[cut + 1, VOICED] - sums[cut, VOICED]))
        if score < lowest:
            lowest, best = score, cut
    # While the newest cut is the best, a better one may be about to come.
    return 0 if best == newest else best
