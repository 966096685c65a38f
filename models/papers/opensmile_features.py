"""eGeMAPS through openSMILE, an optional extra whose licence is non-commercial."""

import threading
import warnings
from functools import cache
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.extras import require_extra
from ...core.timing import HOP, RATE

FUNCTIONALS = 88
DESCRIPTORS = 23
LICENCE_NOTE = "openSMILE's licence is non-commercial, and covers models trained on its features."
# openSMILE registers its components in global state.
_ONE_AT_A_TIME = threading.Lock()


def require_opensmile() -> Any:
    """The opensmile module, or an error that says how to get it."""
    require_extra("opensmile", "eGeMAPS, whose licence is non-commercial,")
    import opensmile

    return opensmile


def egemaps_functionals(samples: Array) -> Array:
    """The 88 eGeMAPS values of a clip at 16 kHz."""
    return _run("eGeMAPSv02", "Functionals", np.pad(samples, (0, max(0, HOP - len(samples)))))[0]


def egemaps_descriptors(samples: Array) -> Array:
    """(frames, 23) at 100 Hz, the set that AVEC 2019 used. There are 4 frames fewer than 10 ms steps."""
    return _run("eGeMAPSv01b", "LowLevelDescriptors", samples)


def _run(feature_set: str, level: str, samples: Array) -> Array:
    # The wrapper converts to 16 bits without saturating, so full scale would wrap around.
    bounded = np.clip(samples, -1, 32767 / 32768).astype(np.float32)
    with _ONE_AT_A_TIME:
        values = _extractor(feature_set, level)(bounded, RATE)
    return np.nan_to_num(values[0].T, posinf=0, neginf=0)


@cache
def _extractor(feature_set: str, level: str) -> Any:
    opensmile = require_opensmile()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*deprecated")
        return opensmile.Smile(opensmile.FeatureSet[feature_set], opensmile.FeatureLevel[level])
