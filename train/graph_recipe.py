"""What the `pentari` and `graph` recipes share: a classifier of utterances, and one of motifs."""

from abc import ABC
from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from ..core.arrays import Array
from ..core.motif import moments
from ..models.bundle import Bundle, pack
from ..models.interface import Prediction
from ..models.papers.graph_classifier import load_classifier, standardised
from ..models.papers.graph_model import MOTIF_FILE, UTTERANCE_FILE
from ..models.papers.graph_settings import GRAPHS_VERSION, BaseSettings
from .recipe import Example, Features, Recipe, Run
from .trees import forest_arrays

S = TypeVar("S", bound=BaseSettings)


class GraphRecipe(Recipe[S], ABC):
    """An example's features are `rows`: (clips, measures), with one clip unless pooled."""

    def pool(self, group: Sequence[Features]) -> Features:
        """The clips' rows together; their moments are taken when fitting."""
        return {"rows": np.concatenate([features["rows"] for features in group])}

    def fit(self, examples: Sequence[Example], run: Run) -> Bundle:
        """Fit both classifiers, or under the motif protocol only the one that it scores."""
        manifest = self.manifest(examples, graphs_version=GRAPHS_VERSION)
        classes = [manifest.labels.index(str(example.clip.label)) for example in examples]
        tables = self._tables(examples)
        groups: dict[tuple[str, int], list[Array]] = defaultdict(list)
        for example, label, table in zip(examples, classes, tables, strict=True):
            groups[example.clip.speaker, label].extend(table)
        random = np.random.default_rng(run.seed)
        motifs, motif_classes = [], []
        for (_, label), rows in groups.items():
            for draw in (rows, *random.choice(rows, (self.settings.resamples, len(rows)))):
                motifs.append(moments(draw).ravel())
                motif_classes.append(label)
        files = {MOTIF_FILE: self._fit_classifier(np.array(motifs), motif_classes, run)}
        if not run.motif:
            files[UTTERANCE_FILE] = self._fit_classifier(np.concatenate(tables), classes, run)
        return Bundle.build(manifest, files)

    def predict(self, bundle: Bundle, examples: Sequence[Example], run: Run) -> list[Prediction]:
        """Classify each clip, or each pool's motif."""
        rows = np.array([moments(t).ravel() if run.motif else t[0] for t in self._tables(examples)])
        name = MOTIF_FILE if run.motif else UTTERANCE_FILE
        classifier = load_classifier(bundle, name, self.settings.classifier, rows.shape[1])
        return [Prediction(probabilities, np.empty(0)) for probabilities in classifier.predict(rows)]

    def _tables(self, examples: Sequence[Example]) -> list[Array]:
        columns = self.settings.columns()
        return [example.features["rows"][:, columns] for example in examples]

    def _fit_classifier(self, rows: Array, classes: list[int], run: Run) -> bytes:
        if self.settings.classifier == "forest":
            forest = RandomForestClassifier(
                self.settings.trees, class_weight="balanced", random_state=run.seed
            )
            return pack(forest_arrays(forest.fit(rows, classes)))
        mean, scale = rows.mean(axis=0), rows.std(axis=0) + 1e-9
        linear = LogisticRegression(C=self.settings.c, class_weight="balanced", max_iter=1_000)
        linear.fit(standardised(rows, mean, scale), classes)
        weights, bias = linear.coef_.T, linear.intercept_
        if len(bias) == 1:
            # For two classes, scikit-learn scores only the second.
            weights, bias = np.pad(weights, ((0, 0), (1, 0))), np.pad(bias, (1, 0))
        return pack({"mean": mean, "scale": scale, "weights": weights, "bias": bias})
