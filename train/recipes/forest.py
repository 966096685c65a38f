"""The default forest, fitted to a user's clips and labels."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np

from ...core.arrays import Array
from ...core.errors import TonegraphError
from ...models.backends.calls import run as run_steps
from ...models.bundle.format import Bundle, Manifest
from ...models.bundle.settings import FEATURES_VERSION, ModelSettings
from ...models.encoder.streaming import SpeechEncoder
from ...models.fusion.model import FusionModel
from ...models.interface import Hops, Prediction, concluding_hops, mean_prediction, stranger
from ..data.augment import SPEEDS, RecordingConditions, change_speed
from ..data.clip import Clip
from ..fusion.examples import TrainingExample, UtteranceFeatures, as_features, from_features, hear
from ..fusion.fit import FitConfig, fit_and_validate
from ..recipe import Example, Features, Recipe, Run


class ForestSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`copies` of each clip, at another speed and in a simulated room, are learned from as well."""

    trees: Annotated[int, msgspec.Meta(ge=1, le=2_000)] = 150
    copies: Annotated[int, msgspec.Meta(ge=0, le=8)] = 1


S = TypeVar("S", bound=ForestSettings)


class PipelineRecipe(Recipe[S]):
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
        utterances = list(hear(samples, self.encoder()))
        for view in range(1, self.settings.copies + 1):
            random = np.random.default_rng([view, len(samples)])
            copy = RecordingConditions([], []).apply(
                change_speed(samples, SPEEDS[view % len(SPEEDS)]), random
            )
            utterances += hear(copy, self.encoder(), view)
        return as_features(utterances)

    def fit(self, examples: Sequence[Example], run: Run) -> Bundle:
        """Fit the models, and calibrate them on some of the training speakers."""
        manifest = self.manifest(examples)
        lessons = [lesson for example in examples for lesson in _lessons(example, manifest)]
        found = {lesson.label for lesson in lessons}
        silent = [name for index, name in enumerate(manifest.labels) if index not in found]
        if silent or len(lessons) < 2:
            which = f"the clips labelled {silent[0]!r}" if silent else "the clips"
            raise TonegraphError(f"no speech was found in {which}: check the recordings")
        fitted, blend = fit_and_validate(lessons, self.design(), run)
        manifest.settings["model"], files = fitted.export(blend)
        return Bundle.build(manifest, files | self.encoder_files())

    def predict(
        self, bundle: Bundle, examples: Sequence[Example], run: Run
    ) -> list[Prediction | None] | None:
        """Each utterance as a stranger's, from cached features. Continuous ratings need a whole Monitor."""
        if any(example.clip.traces for example in examples):
            return None
        model = FusionModel(bundle, "cpu")
        clips = ([heard for heard in from_features(e.features) if heard.view == 0] for e in examples)
        return [
            mean_prediction(
                [_as_a_strangers(model, heard) for heard in clip],
                [np.ptp(heard.span) for heard in clip],
            )
            if clip
            else None
            for clip in clips
        ]


class ForestRecipe(PipelineRecipe[ForestSettings]):
    """Graph measures, the motif, MFCC and prosody."""

    name = "forest"
    Settings = ForestSettings


def _as_a_strangers(model: FusionModel, utterance: UtteranceFeatures) -> Prediction:
    graphs, descriptors, moments = utterance.inputs()
    hops, unused = len(graphs), np.zeros(0)
    steps = model.new_utterance().push(
        Hops(unused, graphs, descriptors, unused, moments), [stranger(model)] * hops
    )
    return mean_prediction(run_steps(steps)[concluding_hops(hops)])


def _lessons(example: Example, manifest: Manifest) -> Iterator[TrainingExample]:
    clip = example.clip
    shares = np.array([name == clip.label for name in manifest.labels], np.float32)
    for heard in from_features(example.features):
        ratings = np.array([_rating(clip, name, heard.span) for name in manifest.targets], np.float32)
        yield TrainingExample(heard, clip.speaker, shares, ratings, np.ones(len(shares), bool))


def _rating(clip: Clip, target: str, span: Array) -> float:
    """A continuous rating's mean over the utterance, or else the clip's."""
    if target not in clip.traces:
        return clip.targets.get(target, np.nan)
    trace = clip.traces[target]
    first, last = np.minimum(span * len(trace), len(trace) - 1).astype(int)
    return float(trace[first : last + 1].mean())


RECIPE = ForestRecipe
