"""The `liu` recipe: five feature sets fused by a graph network, trained on the CCC of numeric ratings."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from msgspec import Meta
from torch.nn.utils.rnn import pad_sequence

from ....core.arrays import Array
from ....core.timing import HOP
from ....models.bundle.format import Bundle, pack
from ....models.interface import Prediction
from ....models.papers import opensmile_features as smile
from ....models.papers.liu import deep_spectrum
from ....models.papers.liu.features import SourceStream, window_features
from ....models.papers.liu.model import CODEBOOKS, LiuModel
from ....models.papers.liu.network import LiuNetwork
from ....models.papers.liu.settings import FEATURE_SETS, FEATURE_VERSION, Design, sources_of
from ....models.papers.torch_support import pack_weights, torch_device
from ...data.clip import TRACE_STEP_S, Clip
from ...fit.loop import shuffled_batches, train_epochs
from ...fit.losses import ccc_loss
from ...recipe import Example, Features, Recipe, Run

_FULL = {"only": None, "fusion": "graph", "ttf": True, "edges": "vector"}
_ABLATIONS: dict[str, dict[str, Any]] = {
    **{name: {"only": name} for name in FEATURE_SETS},
    **{name: {"fusion": name} for name in ("mean_predictions", "mean_features", "dense", "concatenation")},
    "scalar_edges": {"edges": "scalar"},
    "ttf_only": {"edges": "none"},
    "amef_only": {"ttf": False},
    "full": {},
}


class Settings(Design):
    """The paper gives the epochs, learning rate and dropout."""

    epochs: Annotated[int, Meta(ge=1, le=10_000)] = 50
    learning_rate: Annotated[float, Meta(gt=0, le=1)] = 0.005
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.1
    batch_size: Annotated[int, Meta(ge=2, le=4096)] = 16
    sequence_s: Annotated[float, Meta(ge=1, le=3600)] = 30.0


class Liu(Recipe[Settings]):
    """Liu et al., made causal. A clip with one rating is taught it at every step."""

    name = "liu"
    Settings = Settings
    learns = ("targets",)
    ablations: ClassVar = {name: _FULL | changes for name, changes in _ABLATIONS.items()}

    def applicable_ablations(self) -> Mapping[str, Mapping[str, Any]]:
        available = (None, *self.settings.features)
        return {name: changes for name, changes in self.ablations.items() if changes["only"] in available}

    def feature_settings(self) -> Mapping[str, Any]:
        sources = sources_of(self.settings.features)
        images = "deep_spectrum" in sources and (self.settings.image_size, self.settings.deep_spectrum_every)
        return {"version": FEATURE_VERSION, "sources": sources, "images": images}

    def prepare(self, run: Run) -> None:
        device = torch_device(run.device)
        if "egemaps" in sources_of(self.settings.features):
            smile.require_opensmile()
            run.note(smile.LICENCE_NOTE)
        if "deep_spectrum" in self.settings.features:
            if device.type == "cpu" and self.settings.image_size**2 / self.settings.deep_spectrum_every > 1e4:
                run.note(
                    "VGG-16 on a CPU is slower than the audio. For a rough run, "
                    "--set image_size=64 --set deep_spectrum_every=10."
                )
            deep_spectrum.weights_file()

    def extraction_jobs(self, run: Run) -> int:
        """Each process would put its own VGG-16 on the GPU."""
        on_gpu = "deep_spectrum" in self.settings.features and torch_device(run.device).type == "cuda"
        return min(run.jobs, 2) if on_gpu else run.jobs

    def extract(self, clip: Clip, device: str) -> Features:
        samples = clip.audio()
        stream = SourceStream(self.settings, sources_of(self.settings.features), torch_device(device))
        return stream.push(np.pad(samples, (0, -len(samples) % HOP if len(samples) else HOP)))

    def fit(self, examples: Sequence[Example], run: Run) -> Bundle:
        settings, device = self.settings, torch_device(run.device)
        continuous = any(example.clip.traces for example in examples)
        manifest = self.manifest(examples, feature_version=FEATURE_VERSION, continuous=continuous)
        codebooks = _codebooks(settings, examples, np.random.default_rng(run.seed))
        features = [window_features(settings, example.features, codebooks) for example in examples]
        ratings = [
            _ratings(e.clip, manifest.targets, len(f[0])) for e, f in zip(examples, features, strict=True)
        ]
        length = round(settings.sequence_s / TRACE_STEP_S)
        sequences = [
            sequence
            for rated, vectors in zip(ratings, features, strict=True)
            for sequence in _cut([rated, *vectors], length)
        ]
        torch.manual_seed(run.seed)
        network = LiuNetwork(settings, len(manifest.targets), settings.dropout)
        for branch, vectors in zip(network.branches, zip(*features, strict=True), strict=True):
            branch.mean, branch.gain = map(torch.from_numpy, _standardisation(vectors))
        network.to(device)
        # With torch's default decay of 0.99, the first steps are ten times the learning rate.
        optimiser = torch.optim.RMSprop(network.parameters(), settings.learning_rate, alpha=0.9)

        def losses(epoch: int, random: np.random.Generator) -> Iterator[torch.Tensor]:
            for batch in shuffled_batches(len(sequences), settings.batch_size, random):
                rated, *parts = map(list, zip(*(sequences[index] for index in batch), strict=True))
                targets = pad_sequence(rated, True, np.nan).to(device)
                vertices, _ = network.over_time([pad_sequence(part, True).to(device) for part in parts])
                if (known := ~targets.isnan().all(2)).any():
                    yield torch.stack(
                        [ccc_loss(head, targets[known]) for head in network(vertices[known])]
                    ).mean()

        train_epochs(network, optimiser, settings.epochs, losses, run)
        return Bundle.build(manifest, pack_weights(network) | {CODEBOOKS: pack(codebooks)})

    def predict(self, bundle: Bundle, examples: Sequence[Example], run: Run) -> list[Prediction]:
        model = LiuModel(bundle, run.device)
        return [Prediction(np.zeros(0), model.predict(example.features)) for example in examples]


def _cut(parts: Sequence[Array], length: int) -> Iterator[tuple[torch.Tensor, ...]]:
    """Equal stretches of about `length` steps, since a short last one would be mostly padding."""
    count = max(1, round(len(parts[0]) / length))
    return zip(*(torch.from_numpy(part).tensor_split(count) for part in parts), strict=True)


def _codebooks(design: Design, examples: Sequence[Example], random: np.random.Generator) -> dict[str, Array]:
    """Audio words are frames drawn at random, as in the AVEC baseline."""
    codebooks = {}
    for name in design.vertices:
        if name.startswith("boaw_"):
            parts = [example.features[name.removeprefix("boaw_")] for example in examples]
            frames = np.concatenate(parts)
            codebooks[f"{name}.words"] = random.choice(
                frames, design.words, replace=len(frames) < design.words
            )
            codebooks[f"{name}.gain"] = _standardisation(parts)[1]
    return codebooks


def _standardisation(parts: Sequence[Array]) -> tuple[Array, Array]:
    """Each column's mean, and the gain that gives it unit variance; 0 where it never varies."""
    count = sum(map(len, parts))
    mean = np.sum([part.sum(0, np.float64) for part in parts], axis=0) / count
    deviation = np.sqrt(np.sum([((part - mean) ** 2).sum(0) for part in parts], axis=0) / count)
    return mean.astype(np.float32), (1 / np.where(deviation > 1e-6, deviation, np.inf)).astype(np.float32)


def _ratings(clip: Clip, targets: Sequence[str], steps: int) -> Array:
    """(steps, targets), NaN where there is no rating."""
    ratings = np.full((steps, len(targets)), np.nan, np.float32)
    for column, name in enumerate(targets):
        if name in clip.traces:
            ratings[: len(clip.traces[name]), column] = clip.traces[name][:steps]
        else:
            ratings[:, column] = clip.targets.get(name, np.nan)
    return ratings


RECIPE = Liu
