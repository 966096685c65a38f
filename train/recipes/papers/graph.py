"""Graphs only: the default model's graph features, on the speech that the monitor would hear."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from ....core.mel import CONTEXT
from ....core.timing import HOP
from ....models.bundle.settings import FEATURES_VERSION
from ....models.papers.pentari.features import StreamedRow
from ....models.papers.pentari.settings import FEATURE_VERSION, GraphSettings
from ....stream.pipeline.segmentation import find_speech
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
        return {"version": FEATURE_VERSION, "contours": FEATURES_VERSION}

    def extract(self, clip: Clip, device: str) -> Features:
        """The features of the clip's speech, joined; of all of it where the gate finds none."""
        samples = clip.audio()
        runs = [speech.hops[:, CONTEXT:].ravel() for speech in find_speech(samples)]
        source = StreamedRow()
        source.push(np.concatenate(runs) if runs else np.pad(samples, (0, HOP - len(samples) % HOP)))
        return {"rows": source.row()[None]}


RECIPE = Graph
