"""SEWA's continuous ratings, in the layout of the AVEC 2019 challenge."""

from pathlib import Path

import numpy as np

from ..core.errors import TonegraphError
from .clip import TRACE_STEP_S, Clip
from .manifest import split_name
from .table import read_table

_MAX_RATED_S = 24 * 3600


def read_rated_recording(audio: Path, speaker: str) -> Clip:
    """`audio/NAME.wav` with the ratings in `labels/NAME.csv`. The challenge's test part has none."""
    split = split_name(audio.stem.lower().partition("_")[0])
    path = audio.parent.parent / "labels" / f"{audio.stem}.csv"
    if not path.is_file():
        return Clip(audio, speaker)
    table = read_table(path, "timestamp", {}, "the header name;timestamp;arousal;valence;liking")
    traces = {}
    for name in table.columns:
        if name in ("name", "timestamp"):
            continue
        cells = [(table.number(row, "timestamp"), table.number(row, name)) for row in table.rows]
        rated = sorted((time, value) for time, value in cells if time is not None and value is not None)
        if not rated or not 0 <= rated[-1][0] <= _MAX_RATED_S:
            raise TonegraphError(f"{path} has no {name} ratings within a day: give timestamps in seconds")
        times, values = np.array(rated).T
        grid = np.arange(round(times[-1] / TRACE_STEP_S) + 1) * TRACE_STEP_S
        traces[name] = np.interp(grid, times, values).astype(np.float32)
    means = {name: float(trace.mean()) for name, trace in traces.items()}
    return Clip(audio, speaker, targets=means, traces=traces, split=split)
