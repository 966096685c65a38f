"""Continuous ratings, laid out as SEWA's are in the AVEC 2019 challenge."""

from pathlib import Path

import numpy as np

from ...core.errors import TonegraphError
from ...stream.formats.csv_table import read_table
from .clip import TRACE_STEP_S, Clip
from .csv_manifest import SPLITS, split_name

_MAX_RATED_S = 24 * 3600


def ratings_file(audio: Path) -> Path | None:
    """`labels/NAME.csv`, if there is one for `audio/NAME.wav`. The challenge's test part has none."""
    path = audio.parent.parent / "labels" / f"{audio.stem}.csv"
    return path if audio.parent.name.lower() == "audio" and path.is_file() else None


def read_rated_recording(audio: Path, path: Path, speaker: str) -> Clip:
    """The recording with the ratings in `path`. Its name may start with its split, as in Train_DE_01."""
    split = split_name(audio.stem.lower().partition("_")[0])
    table = read_table(path, "timestamp", {"time": "timestamp"}, "a header such as timestamp;arousal;valence")
    stamps, traces = [table.seconds(row, "timestamp") for row in table.rows], {}
    for name in table.columns:
        if name in ("name", "timestamp"):
            continue
        cells = zip(stamps, (table.number(row, name) for row in table.rows), strict=True)
        rated = sorted((time, value) for time, value in cells if time is not None and value is not None)
        if not rated or not 0 <= rated[-1][0] <= _MAX_RATED_S:
            raise TonegraphError(f"{path} has no {name} ratings within a day: give timestamps in seconds")
        times, values = np.array(rated).T
        grid = np.arange(round(times[-1] / TRACE_STEP_S) + 1) * TRACE_STEP_S
        traces[name] = np.interp(grid, times, values).astype(np.float32)
    means = {name: float(trace.mean()) for name, trace in traces.items()}
    return Clip(audio, speaker, targets=means, traces=traces, split=split if split in SPLITS else None)
