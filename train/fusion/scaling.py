"""The codebook of audio words, and the means and spreads that standardise every input."""

from collections.abc import Sequence

import numpy as np
from sklearn.cluster import MiniBatchKMeans

from ...core.arrays import Array
from ...core.motif import moments
from ...core.summary import Summariser, audible
from .examples import UtteranceFeatures

WORDS = 48
_MAX_UTTERANCES = 4_000
_MOTIF_UTTERANCES = 8


def fit_scaling(utterances: Sequence[UtteranceFeatures], seed: int) -> dict[str, Array]:
    """The arrays that `Summariser` and `Scaler` take."""
    random = np.random.default_rng(seed)
    sample = [utterances[i] for i in np.sort(random.permutation(len(utterances))[:_MAX_UTTERANCES])]
    frames = np.concatenate([audible(heard.descriptors)[::4] for heard in sample]).astype(np.float32)
    word_scale = _scale(frames)
    words = MiniBatchKMeans(min(WORDS, len(frames)), n_init=1, random_state=seed).fit(frames * word_scale)
    arrays = {"codebook": np.ascontiguousarray(words.cluster_centers_.T), "word_scale": word_scale}
    summaries = np.array([summarise(heard, arrays)[-1] for heard in sample])
    measures = np.array([heard.measures for heard in sample])
    groups = np.array_split(measures, max(len(sample) // _MOTIF_UTTERANCES, 1))
    motifs = np.array([moments(group).ravel() for group in groups])
    for name, rows in (("summary", summaries), ("motif", motifs)):
        arrays |= {f"{name}_mean": rows.mean(0).astype(np.float32), f"{name}_scale": _scale(rows)}
    return arrays


def summarise(heard: UtteranceFeatures, arrays: dict[str, Array]) -> Array:
    """An utterance's summary at each hop."""
    width = heard.moments.shape[1] // 2
    return Summariser(arrays["codebook"], arrays["word_scale"], width).push(*heard.inputs())


def _scale(rows: Array) -> Array:
    """A column that never varied is ignored."""
    spread = rows.std(0, dtype=np.float64)
    return np.where(spread > 1e-6, 1 / np.maximum(spread, 1e-6), 0).astype(np.float32)
