"""The codebook of audio words, and the means and spreads that standardise every input."""

from collections.abc import Sequence

import numpy as np
from sklearn.cluster import MiniBatchKMeans

from ...core.arrays import Array
from ...core.motif import moments
from ...core.summary import audible
from ...models.encoder.shape import EncoderShape
from ...models.fusion.inputs import RowBuilder
from .examples import UtteranceFeatures

WORDS = 48
_MAX_UTTERANCES = 4_000
_MOTIF_UTTERANCES = 8


def fit_scaling(
    utterances: Sequence[UtteranceFeatures], encoder: EncoderShape | None, seed: int
) -> dict[str, Array]:
    """The arrays that a `RowBuilder` takes."""
    random = np.random.default_rng(seed)
    sample = [utterances[i] for i in np.sort(random.permutation(len(utterances))[:_MAX_UTTERANCES])]
    frames = np.concatenate([audible(one.descriptors)[::4] for one in sample]).astype(np.float32)
    word_scale = _scale(frames)
    words = MiniBatchKMeans(min(WORDS, len(frames)), n_init=1, random_state=seed).fit(frames * word_scale)
    arrays = {"codebook": np.ascontiguousarray(words.cluster_centers_.T), "word_scale": word_scale}
    inputs = RowBuilder(arrays, encoder)
    summaries = np.array([inputs.summariser().push(*one.inputs())[-1] for one in sample])
    measures = np.array([one.measures for one in sample])
    groups = np.array_split(measures, max(len(sample) // _MOTIF_UTTERANCES, 1))
    motifs = np.array([moments(group).ravel() for group in groups])
    for name, rows in (("summary", summaries), ("motif", motifs)):
        arrays |= {f"{name}_mean": rows.mean(0).astype(np.float32), f"{name}_scale": _scale(rows)}
    return arrays


def _scale(rows: Array) -> Array:
    """A column that never varied is ignored."""
    spread = rows.std(0, dtype=np.float64)
    return np.where(spread > 1e-6, 1 / np.maximum(spread, 1e-6), 0).astype(np.float32)
