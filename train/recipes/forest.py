"""The default forest, fitted to a user's clips and labels."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

import msgspec
import numpy as np

from ...core.arrays import Array
from ...core.errors import TonegraphError
from ...models.bundle.format import Bundle, Manifest
from ...models.bundle.settings import FEATURES_VERSION, ModelSettings
from ...models.encoder.streaming import SpeechEncoder
from ..data.augment import SPEEDS, RecordingConditions, change_speed
from ..data.clip import Clip
from ..fusion.examples import TrainingExample, as_features, extract, from_features
from ..fusion.fit import FitConfig, fit_and_calibrate
from ..recipe import Example, Features, Recipe, Run


class ForestSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`copies` of each clip, at another speed and in a simulated room, are learned from as well."""

    trees: Annotated[int, msgspec.Meta(ge=1, le=2_000)] = 150
    copies: Annotated[int, msgspec.Meta(ge=0, le=8)] = 1


class PipelineRecipe[S: ForestSettings](Recipe[S]):
    """A recipe whose features are those of the monitor's own pipeline."""

    def design(self) -> FitConfig:
        """What to fit."""
        return FitConfig(ModelSettings(), trees=self.settings.trees)

    def encoder(self) -> SpeechEncoder | None:
        """The speech encoder, if there is one."""
        return None

    def encoder_files(self) -> dict[str, bytes]:
        """Its part of the bundle."""
        return {}

    def feature_settings(self) -> Mapping[str, Any]:
        """The features' version, the encoder and the number of copies."""
        encoder = msgspec.to_builtins(self.design().model.encoder)
        return {"version": FEATURES_VERSION, "encoder": encoder, "copies": self.settings.copies}

    def extract(self, clip: Clip, device: str) -> Features:
        """The utterances of the clip and of its copies."""
        samples = clip.audio()
        utterances = list(extract(samples, self.encoder()))
        for view in range(1, self.settings.copies + 1):
            random = np.random.default_rng([view, len(samples)])
            copy = RecordingConditions([], []).apply(
                change_speed(samples, SPEEDS[view % len(SPEEDS)]), random
            )
            utterances += extract(copy, self.encoder(), view)
        return as_features(utterances)

    def fit(self, examples: Sequence[Example], run: Run) -> Bundle:
        """Fit the models, and calibrate them on some of the training speakers."""
        manifest = self.manifest(examples)
        utterances = [one for example in examples for one in _utterances(example, manifest)]
        found = {one.label for one in utterances}
        silent = [name for index, name in enumerate(manifest.labels) if index not in found]
        if silent or len(utterances) < 2:
            which = f"the clips labelled {silent[0]!r}" if silent else "the clips"
            raise TonegraphError(f"no speech was found in {which}: check the recordings")
        fitted, calibration = fit_and_calibrate(utterances, self.design(), run)
        manifest.settings["model"], files = fitted.export(calibration)
        return Bundle.build(manifest, files | self.encoder_files())


class ForestRecipe(PipelineRecipe[ForestSettings]):
    """Graph measures, the motif, MFCC and prosody."""

    name = "forest"
    Settings = ForestSettings


def _utterances(example: Example, manifest: Manifest) -> Iterator[TrainingExample]:
    clip = example.clip
    shares = np.array([name == clip.label for name in manifest.labels], np.float32)
    for features in from_features(example.features):
        ratings = np.array([_rating(clip, name, features.span) for name in manifest.targets], np.float32)
        yield TrainingExample(features, clip.speaker, shares, ratings, np.ones(len(shares), bool))


def _rating(clip: Clip, target: str, span: Array) -> float:
    """A continuous rating's mean over the utterance, or else the clip's."""
    if target not in clip.traces:
        return clip.targets.get(target, np.nan)
    trace = clip.traces[target]
    first, last = np.minimum(span * len(trace), len(trace) - 1).astype(int)
    return float(trace[first : last + 1].mean())


RECIPE = ForestRecipe
