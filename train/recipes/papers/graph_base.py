"""What the `pentari` and `graph` recipes share: a classifier of utterances, and one of motifs."""

from abc import ABC
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from ....core.arrays import Array
from ....core.motif import moments
from ....models.bundle.format import Bundle, pack
from ....models.interface import Prediction
from ....models.papers.pentari.classifier import standardised
from ....models.papers.pentari.model import MOTIF_FILE, UTTERANCE_FILE, GraphClassifiers
from ....models.papers.pentari.settings import FEATURE_VERSION, BaseSettings
from ...fit.export_forest import forest_arrays
from ...recipe import Example, Features, Recipe, Run


class GraphRecipe[S: BaseSettings](Recipe[S], ABC):
    """An example's features are `rows`: (clips, measures), with one clip unless pooled."""

    def pool(self, group: Sequence[Features]) -> Features:
        """The clips' rows together; their moments are taken when fitting."""
        return {"rows": np.concatenate([features["rows"] for features in group])}

    def fit(self, examples: Sequence[Example], run: Run) -> Bundle:
        """Fit the classifiers of utterances and of motifs, less any that would never be asked."""
        manifest = self.manifest(examples, feature_version=FEATURE_VERSION)
        groups: dict[tuple[str, int], list[Array]] = defaultdict(list)
        for example in examples:
            label = manifest.labels.index(str(example.clip.label))
            groups[example.clip.speaker, label].extend(example.features["rows"][:, self.settings.columns()])
        files = {}
        if self.settings.group == "vote" or not run.motif:
            rows = [(row, label) for (_, label), group in groups.items() for row in group]
            files[UTTERANCE_FILE] = self._fit_classifier(rows, run)
        if self.settings.group == "motif":
            random = np.random.default_rng(run.seed)
            motifs = [
                (moments(draw).ravel(), label)
                for (_, label), group in groups.items()
                for draw in (group, *random.choice(group, (self.settings.resamples, len(group))))
            ]
            files[MOTIF_FILE] = self._fit_classifier(motifs, run)
        return Bundle.build(manifest, files)

    def predict(self, bundle: Bundle, examples: Sequence[Example], run: Run) -> list[Prediction]:
        """Classify each clip, or each pool."""
        classifiers, tables = GraphClassifiers(bundle), [example.features["rows"] for example in examples]
        if run.motif:
            return [Prediction(classifiers.of_group(table), np.empty(0)) for table in tables]
        return [Prediction(row, np.empty(0)) for row in classifiers.of_utterances(np.concatenate(tables))]

    def _fit_classifier(self, samples: list[tuple[Array, int]], run: Run) -> bytes:
        rows, classes = map(np.array, zip(*samples, strict=True))
        if self.settings.classifier == "forest":
            forest = RandomForestClassifier(
                self.settings.trees, class_weight="balanced", random_state=run.seed
            )
            return pack(forest_arrays(forest.fit(rows, classes)))
        mean, scale = rows.mean(axis=0), rows.std(axis=0) + 1e-9
        linear = LogisticRegression(alpha=1 / self.settings.c, class_weight="balanced", max_iter=1_000)
        linear.fit(standardised(rows, mean, scale), classes)
        weights, bias = linear.coef_.T, linear.intercept_
        if len(bias) == 1:
            # For two classes, scikit-learn scores only the second.
            weights, bias = np.pad(weights, ((0, 0), (1, 0))), np.pad(bias, (1, 0))
        return pack({"mean": mean, "scale": scale, "weights": weights, "bias": bias})
