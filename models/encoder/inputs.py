"""The encoder's inputs for the hops of several runs of speech, laid end to end."""

from collections.abc import Sequence

import numpy as np

from ...core.arrays import Array
from ...core.mel import FRAMES_PER_HOP, MEL_BANDS
from .shape import PAST_MEL_FRAMES


def overlapped(mel: Array, before: Array | None = None) -> Array:
    """Each hop of mel (hops, frames, bands) behind the frames before it. `before` precedes the first."""
    rows = np.empty((len(mel), PAST_MEL_FRAMES + FRAMES_PER_HOP, MEL_BANDS), mel.dtype)
    rows[:, PAST_MEL_FRAMES:] = mel
    rows[1:, :PAST_MEL_FRAMES] = mel[:-1, -PAST_MEL_FRAMES:]
    rows[:1, :PAST_MEL_FRAMES] = 0 if before is None else before
    return rows


def causal_windows(kept: Sequence[int], fresh: Sequence[int], past_hops: int) -> Array:
    """For each fresh hop, the rows that it attends to, oldest first; -1 where its run had not begun.

    Rows count every run's `kept` hops, and then every run's `fresh` ones.
    """
    kept_ends, fresh_ends = np.cumsum(kept), np.cumsum(fresh)
    run = np.repeat(np.arange(len(fresh)), fresh)[:, None]
    first = (fresh_ends - fresh)[run]
    within = np.arange(len(run))[:, None] - first + np.arange(-past_hops, 1)
    rows = within + np.where(within >= 0, kept_ends[-1] + first, kept_ends[run])
    return np.where(within >= -np.asarray(kept)[run], rows, -1).astype(np.int64)


def whole_windows(lengths: Sequence[int]) -> Array:
    """As `causal_windows` with nothing kept, but every hop attends to the whole of its run."""
    within = np.arange(max(lengths))
    rows = (np.cumsum(lengths) - lengths)[:, None] + within
    return np.repeat(np.where(within < np.array(lengths)[:, None], rows, -1), lengths, 0).astype(np.int64)
