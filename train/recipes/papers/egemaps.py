"""The `egemaps` recipe: openSMILE's 88 values of a whole clip, and an SVM or a forest."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta

from ....models.bundle.format import Bundle, pack
from ....models.interface import Prediction
from ....models.papers.comparisons.egemaps import FEATURE_VERSION, FILE, Design, EgemapsClassifier
from ....models.papers.opensmile_features import LICENCE_NOTE, egemaps_functionals, require_opensmile
from ...data.clip import Clip
from ...recipe import Example, Features, Recipe, Run


class Settings(Design):
    """Several values of `c` are compared on folds of the training speakers."""

    c: Annotated[tuple[Annotated[float, Meta(gt=0, le=1e6)], ...], Meta(min_length=1)] = (1.0, 3.0, 10.0)
    trees: Annotated[int, Meta(ge=1, le=10_000)] = 500


class Egemaps(Recipe[Settings]):
    """The comparison with hand-made acoustic features in Pentari et al."""

    name = "egemaps"
    Settings = Settings
    ablations: ClassVar = {"svm": {"classifier": "svm"}, "forest": {"classifier": "forest"}}

    def feature_settings(self) -> Mapping[str, Any]:
        return {"version": FEATURE_VERSION}

    def prepare(self, run: Run) -> None:
        require_opensmile()
        run.note(LICENCE_NOTE)

    def extract(self, clip: Clip, device: str) -> Features:
        return {"egemaps": egemaps_functionals(clip.audio())}

    def pool(self, group: Sequence[Features]) -> Features:
        """For eGeMAPS the paper takes two moments, not four."""
        rows = np.array([features["egemaps"] for features in group])
        return {"egemaps": np.concatenate([rows.mean(0), rows.std(0)])}

    def fit(self, examples: Sequence[Example], run: Run) -> Bundle:
        from sklearn.ensemble import RandomForestClassifier

        from ...fit.export_forest import forest_arrays
        from .svm import fit_svm

        manifest = self.manifest(examples, feature_version=FEATURE_VERSION)
        rows = np.array([example.features["egemaps"] for example in examples])
        classes = np.array([manifest.labels.index(str(example.clip.label)) for example in examples])
        if self.settings.classifier == "svm":
            arrays = fit_svm(rows, classes, np.array([e.clip.speaker for e in examples]), self.settings.c)
        else:
            forest = RandomForestClassifier(self.settings.trees, random_state=run.seed, n_jobs=run.jobs or -1)
            arrays = forest_arrays(forest.fit(rows, classes))
        return Bundle.build(manifest, {FILE: pack(arrays)})

    def predict(self, bundle: Bundle, examples: Sequence[Example], run: Run) -> list[Prediction]:
        rows = [example.features["egemaps"] for example in examples]
        classifier = EgemapsClassifier(bundle, len(rows[0]))
        return [classifier.predict(row) for row in rows]


RECIPE = Egemaps
