"""Graphs only: the default model's graph features, on the speech that the monitor would hear."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from ....core.graph_stream import GraphStream
from ....models.backends.calls import run
from ....models.bundle.settings import FEATURES_VERSION
from ....models.papers.pentari.features import graph_row
from ....models.papers.pentari.settings import FEATURE_VERSION, GraphSettings
from ....stream.pipeline.hop_features import FeatureExtractor
from ....stream.pipeline.segmentation import cut_hops, find_speech
from ...data.clip import Clip
from ...recipe import Features
from .graph_base import GraphRecipe


class Graph(GraphRecipe[GraphSettings]):
    """The ablations leave out each family of graphs in turn."""

    name = "graph"
    Settings = GraphSettings
    ablations: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "all": {"without": ()},
        "only the 11 measures": {"without": ("wave", "unvoiced", "pitch", "loudness")},
        "without the 11 measures": {"without": ("visibility", "correlation")},
        "without waveform graphs": {"without": ("wave", "unvoiced")},
        "without the pitch graph": {"without": ("pitch",)},
        "without the loudness graph": {"without": ("loudness",)},
    }

    def feature_settings(self) -> Mapping[str, Any]:
        """No setting changes the features."""
        return {"version": FEATURE_VERSION, "contours": FEATURES_VERSION, "context": True}

    def extract(self, clip: Clip, device: str) -> Features:
        """The features of the clip's speech, joined; of all of it where the gate finds none."""
        samples = clip.audio()
        runs = find_speech(samples)
        hops = np.concatenate([speech.hops for speech in runs]) if runs else cut_hops(samples)
        features = run(FeatureExtractor(None).push(hops))
        return {"rows": graph_row(features.with_graphs(GraphStream()).graphs)[None]}


RECIPE = Graph
