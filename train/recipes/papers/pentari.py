"""Pentari et al. as written: the 11 measures of each whole clip, the 44-value motif and a random forest."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import msgspec
import numpy as np

from ....core.measures import MEASURES
from ....core.timing import RATE
from ....models.bundle.format import Bundle
from ....models.interface import Prediction
from ....models.papers.pentari.features import at_analysis_rate, paper_measures
from ....models.papers.pentari.settings import FEATURE_VERSION, BaseSettings, PentariSettings
from ...data.clip import Clip
from ...evaluate.protocols import held_out_merit
from ...recipe import Example, Features, Run
from .graph_base import GraphRecipe

# The paper's table 1, where it differs from the defaults.
_WIDE_OVERLAP = {"rate": 44_100, "statistical_window": 8_000, "statistical_overlap": 6_000}
_BY_CORPUS = {
    "aesdd": {**_WIDE_OVERLAP, "structural_overlap": 100},
    "demos": {**_WIDE_OVERLAP, "structural_window": 100},
}
# What `search` tries, as (window, overlap): the paper's choices, and shorter ones.
_STRUCTURAL = ((50, 25), (100, 50), (200, 50), (200, 100))
_STATISTICAL = ((1_000, 0), (2_000, 1_000), (8_000, 6_000), (10_000, 2_000))
_WINDOW_SETTINGS = ("structural_window", "structural_overlap", "statistical_window", "statistical_overlap")
_SEARCH_TREES = 20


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
        return {"version": FEATURE_VERSION, **own}

    def extract(self, clip: Clip, device: str) -> Features:
        """The whole clip's measures, without the speech gate. A search needs them for every candidate."""
        rate = self.settings.rate if self.settings.full_band else RATE
        signal = at_analysis_rate(clip.audio(rate), rate, self.settings)
        if not self.settings.search:
            return {"rows": paper_measures(signal, self.settings)[None]}
        # The two graphs are independent, so the grid's diagonal holds all their measures.
        diagonal = np.array([paper_measures(signal, self._candidate(i, i)) for i in range(len(_STRUCTURAL))])
        return {"rows": diagonal[None]}

    def fit(self, examples: Sequence[Example], run: Run) -> Bundle:
        """With `search`, the bundle holds the windows that did best on folds of these speakers."""
        if not self.settings.search:
            return super().fit(examples, run)

        def merit(choice: tuple[int, int]) -> float:
            trial = Pentari(msgspec.structs.replace(self._candidate(*choice), trees=_SEARCH_TREES))
            return held_out_merit(trial, _narrowed(examples, *choice), run)

        best = max(itertools.product(range(len(_STRUCTURAL)), range(len(_STATISTICAL))), key=merit)
        return Pentari(self._candidate(*best)).fit(_narrowed(examples, *best), run)

    def predict(self, bundle: Bundle, examples: Sequence[Example], run: Run) -> list[Prediction]:
        """Classify each clip or pool, by the windows in the bundle."""
        if self.settings.search:
            fitted = bundle.manifest.settings
            structural = _STRUCTURAL.index((fitted["structural_window"], fitted["structural_overlap"]))
            statistical = _STATISTICAL.index((fitted["statistical_window"], fitted["statistical_overlap"]))
            examples = _narrowed(examples, structural, statistical)
        return super().predict(bundle, examples, run)

    def _candidate(self, structural: int, statistical: int) -> PentariSettings:
        windows = dict(
            zip(_WINDOW_SETTINGS, _STRUCTURAL[structural] + _STATISTICAL[statistical], strict=True)
        )
        return msgspec.structs.replace(self.settings, search=False, **windows)


def _narrowed(examples: Sequence[Example], structural: int, statistical: int) -> list[Example]:
    """The examples with one candidate's 11 measures, out of (clips, diagonal, measures)."""
    places = [structural if name.startswith("visibility") else statistical for name in MEASURES]
    return [
        replace(e, features={"rows": e.features["rows"][:, places, range(len(places))]}) for e in examples
    ]


RECIPE = Pentari
