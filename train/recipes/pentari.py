"""Pentari et al. as written: the 11 measures of each whole clip, the 44-value motif and a random forest."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import msgspec

from ...core.measures import MEASURES
from ...core.timing import RATE
from ...models.papers.graph_features import paper_measures
from ...models.papers.graph_settings import GRAPHS_VERSION, BaseSettings, PentariSettings
from ..clip import Clip
from ..graph_recipe import GraphRecipe
from ..recipe import Features

# The paper's table 1, where it differs from the defaults.
_WIDE_OVERLAP = {"rate": 44_100, "statistical_window": 8_000, "statistical_overlap": 6_000}
_BY_CORPUS = {
    "aesdd": {**_WIDE_OVERLAP, "structural_overlap": 100},
    "demos": {**_WIDE_OVERLAP, "structural_window": 100},
}


class Pentari(GraphRecipe[PentariSettings]):
    """The ablations are the paper's figures 4 and 5."""

    name = "pentari"
    Settings = PentariSettings
    ablations: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "both": {"without": ()},
        "structural": {"without": ("correlation",)},
        "statistical": {"without": ("visibility",)},
        **{f"without {name}": {"without": (name,)} for name in MEASURES},
    }

    @classmethod
    def defaults_for(cls, clips: Sequence[Clip]) -> dict[str, Any]:
        """The paper's windows for its own corpora; EMODB's for any other."""
        corpora = {clip.corpus for clip in clips}
        return dict(_BY_CORPUS.get(corpora.pop(), {})) if len(corpora) == 1 else {}

    def feature_settings(self) -> Mapping[str, Any]:
        """All but the classifier's settings."""
        settings = msgspec.structs.asdict(self.settings)
        own = {key: value for key, value in settings.items() if key not in BaseSettings.__struct_fields__}
        return {"version": GRAPHS_VERSION, **own}

    def extract(self, clip: Clip, device: str) -> Features:
        """The whole clip's measures, without the speech gate."""
        rate = self.settings.rate if self.settings.full_band else RATE
        return {"rows": paper_measures(clip.audio(rate), rate, self.settings)[None]}


RECIPE = Pentari
