"""What the pipeline computes for a clip before the forest and the GNN, and what to learn from it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.graph_stream import GraphStream
from ...models.backends.calls import run
from ...models.encoder.streaming import SpeechEncoder
from ...stream.pipeline.hop_features import FeatureExtractor
from ...stream.pipeline.segmentation import find_speech
from ..recipe import Features

_BY_HOP = ("graphs", "descriptors", "moments")


class UtteranceFeatures(NamedTuple):
    """One utterance. The first three fields have a row per hop."""

    graphs: Array
    descriptors: Array
    moments: Array
    measures: Array
    # Its start and end, as shares of the clip.
    span: Array
    # Which of the clip's renderings it is from; 0 is the clip as recorded.
    view: int

    def inputs(self) -> tuple[Array, Array, Array]:
        """What a `Summariser` takes."""
        return self.graphs, self.descriptors.astype(np.float32), self.moments.astype(np.float32)


@dataclass(frozen=True)
class TrainingExample:
    """An utterance and what to learn from it. `shares` is over the labels, and all zero without one."""

    features: UtteranceFeatures
    speaker: str
    shares: Array
    # NaN where unrated.
    dimensions: Array
    # The labels that its corpus could have had.
    possible: Array
    # `labelled` speech, speech that is only `assumed` to be calm, or a `burst` without words.
    kind: str = "labelled"

    @property
    def voice(self) -> tuple[str, int]:
        """One speaker in one set of recording conditions."""
        return self.speaker, self.features.view

    @property
    def label(self) -> int | None:
        """The index of its label."""
        return int(self.shares.argmax()) if self.shares.any() else None


def extract(samples: Array, encoder: SpeechEncoder | None, view: int = 0) -> Iterator[UtteranceFeatures]:
    """The utterances of a 16 kHz clip, as a stream with one speaker would find them.

    If the encoder rehears, even views are as an utterance's result sees them, and odd ones as its updates do.
    """
    whole = encoder is not None and encoder.shape.rehears and view % 2 == 0
    for piece, hops in find_speech(samples):
        features = run(FeatureExtractor(None if whole else encoder).push(hops, piece.lead))
        if whole and encoder:
            features = features._replace(moments=run(encoder.encode_whole(features.mel)))
        graphs = GraphStream()
        rows = features.with_graphs(graphs).graphs
        span = np.array([piece.start, piece.end]) / len(samples)
        halved = features.descriptors.astype(np.float16), features.moments.astype(np.float16)
        yield UtteranceFeatures(rows, *halved, graphs.measures(), span, view)


def as_features(utterances: Iterable[UtteranceFeatures]) -> Features:
    """Utterances as arrays for the cache."""
    columns = dict(zip(UtteranceFeatures._fields, zip(*utterances, strict=True), strict=False))
    joined = {name: (np.concatenate if name in _BY_HOP else np.array)(c) for name, c in columns.items()}
    return joined | {"ends": np.cumsum([len(rows) for rows in columns.get("graphs", ())], dtype=np.int64)}


def from_features(features: Features) -> list[UtteranceFeatures]:
    """The inverse of `as_features`."""
    ends = features["ends"].tolist()
    return [
        UtteranceFeatures(
            features["graphs"][start:end],
            features["descriptors"][start:end],
            features["moments"][start:end],
            features["measures"][index],
            features["span"][index],
            int(features["view"][index]),
        )
        for index, (start, end) in enumerate(zip([0, *ends], ends, strict=False))
    ]
