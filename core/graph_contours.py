"""Weighted visibility graphs of the pitch and loudness contours, described node by node as they grow."""

import numpy as np

from .arrays import Array
from .kernels import kernel

_NODE = (
    "degree",
    "horizontal_degree",
    "span",
    "clustering",
    "angle",
    "steepness",
    "relief",
    "height",
    "presence",
)
CONTOURS = tuple(f"{contour}_{name}" for contour in ("pitch", "loudness") for name in _NODE)
_WIDTH = len(_NODE)
# A frame looks back this many frames, so that no measure grows with the utterance.
_REACH = 40
# Quieter frames than this, in dB below the loudest so far, are pauses.
_AUDIBLE_DB = 30.0
# The rise per frame that counts as 45 degrees: semitones, then dB.
_UNIT_SLOPES = (0.2, 1.0)
# Rises per frame closer than this are ties, so that the rounding that comes with gain changes no link.
_TOLERANCE = 1e-4


class ContourStream:
    """The state of one utterance's contour graphs."""

    def __init__(self) -> None:
        self._heights = np.full((2, _REACH + 1), np.nan)
        self._links = np.zeros((2, _REACH + 1), np.int64)
        # The loudest frame, and whether any was voiced.
        self._state = np.array([-np.inf, 0])

    def push(self, pitch: Array, loudness: Array) -> Array:
        """(hops, frames, `CONTOURS`) for float32 (hops, frames) contours; NaN where a frame is no node."""
        rows = np.full((*pitch.shape, len(CONTOURS)), np.nan, np.float32)
        _describe(pitch, loudness, self._heights, self._links, self._state, rows)
        return rows


@kernel()
def _add_node(height: float, unit_slope: float, heights: Array, links: Array, row: Array) -> None:
    """`heights` and `links` run back in time. Bit k of a node's links is set if it sees the node k before."""
    for lag in range(_REACH, 0, -1):
        heights[lag], links[lag] = heights[lag - 1], links[lag - 1]
    heights[0], links[0] = height, 0
    if np.isnan(height):
        return
    lowest, wall, top, bottom = np.inf, -np.inf, height, height
    degree = horizontal = span = triangles = seen = 0
    angle = steepness = 0.0
    for lag in range(1, _REACH + 1):
        other = heights[lag]
        if np.isnan(other):
            continue
        if height - other < (lowest - _TOLERANCE) * lag:
            lowest = (height - other) / lag
            # A cheap stand-in for the arctangent, with the same shape.
            tilt = lowest / (unit_slope + abs(lowest))
            degree, span, angle, steepness = degree + 1, lag, angle + tilt, steepness + abs(tilt)
            seen |= 1 << lag
        horizontal += wall + _TOLERANCE < min(height, other)
        wall, top, bottom = max(wall, other), max(top, other), min(bottom, other)
    links[0] = seen
    for lag in range(1, span):
        shared = (seen >> lag) & links[lag] if seen >> lag & 1 else 0
        while shared:
            shared &= shared - 1
            triangles += 1
    if degree:
        row[0], row[1], row[2] = degree, horizontal, span
        row[4], row[5], row[6] = angle / degree, steepness / degree, np.log(1 + top - bottom)
    if degree > 1:
        row[3] = 2 * triangles / (degree * (degree - 1))


@kernel()
def _describe(pitch: Array, loudness: Array, heights: Array, links: Array, state: Array, rows: Array) -> None:
    for h in range(len(pitch)):
        for level in loudness[h]:
            state[0] = max(state[0], level)
        for f in range(pitch.shape[1]):
            voiced, below_peak = pitch[h, f] > 0, loudness[h, f] - state[0]
            state[1] = max(state[1], voiced)
            # Until the voice starts, the loudest frame is only the room.
            if not state[1]:
                continue
            for contour in range(2):
                present = below_peak > -_AUDIBLE_DB if contour else voiced
                height = np.float64(loudness[h, f] if contour else pitch[h, f])
                row = rows[h, f, contour * _WIDTH : (contour + 1) * _WIDTH]
                _add_node(
                    height if present else np.nan,
                    _UNIT_SLOPES[contour],
                    heights[contour],
                    links[contour],
                    row,
                )
                row[8] = present
                if present:
                    row[7] = below_peak if contour else height
