"""What training and evaluation ask of a recipe. Each module of `recipes` names its class `RECIPE`."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from ..core.arrays import Array
from ..core.errors import TonegraphError
from ..models.bundle.format import Bundle, Manifest
from ..models.bundle.settings import RECIPES
from ..models.interface import Prediction
from .data.clip import Clip

NAMES = ("fusion", "forest", "pentari", "graph", "liu", "egemaps", "resnet", "default", "fast")

Features = dict[str, Array]


@dataclass(frozen=True)
class Example:
    """A clip with its features. `key` names its audio by content."""

    clip: Clip
    features: Features
    key: str = ""


def _untracked(items: Iterable[Any], description: str, total: int | None = None) -> Iterable[Any]:
    return items


@dataclass(frozen=True)
class Run:
    """How a recipe is run, as opposed to what it computes."""

    seed: int = 0
    device: str = "auto"
    jobs: int = 1
    scheduler: str | None = None
    # A folder, not yet made, that is the same when an interrupted run is repeated, and removed on success.
    checkpoints: Path | None = None
    # True under the motif protocol, where each example is a `pool` of one speaker's clips of one emotion.
    motif: bool = False
    # track(items, description, total=None) yields the items under a progress bar.
    track: Callable[..., Iterable[Any]] = _untracked
    note: Callable[[str], None] = lambda message: None


class BaseRecipe[S: msgspec.Struct]:
    """Typed settings, which `--set KEY=VALUE` overrides."""

    name: ClassVar[str]
    # A struct whose fields all have defaults. `Literal` and `msgspec.Meta` bounds are enforced.
    Settings: ClassVar[type[Any]]
    # What `evaluate --ablations` runs: name -> the settings that differ.
    ablations: ClassVar[Mapping[str, Mapping[str, Any]]] = {}

    def __init__(self, settings: S) -> None:
        self.settings = settings

    @classmethod
    def defaults_for(cls, clips: Sequence[Clip]) -> dict[str, Any]:
        """Settings that depend on the corpus, before the user's own."""
        return {}

    def applicable_ablations(self) -> Mapping[str, Mapping[str, Any]]:
        """The ablations that make sense with these settings."""
        return self.ablations


class FolderRecipe[S: msgspec.Struct](BaseRecipe[S], ABC):
    """A recipe that is given the DATA folder itself, and reads what it needs."""

    @abstractmethod
    def build(self, data: Path, run: Run) -> Bundle:
        """Train a bundle."""


class Recipe[S: msgspec.Struct](BaseRecipe[S], ABC):
    """Features clip by clip, then a fit. Instances go to worker processes, so they hold only settings."""

    # What it can learn from: "labels", "targets" or both.
    learns: ClassVar[tuple[str, ...]] = ("labels",)

    @abstractmethod
    def feature_settings(self) -> Mapping[str, Any]:
        """All that `extract` depends on besides the audio, with a version. It keys the cache."""

    @abstractmethod
    def extract(self, clip: Clip, device: str) -> Features:
        """One clip's features, which learn nothing from other clips. A TonegraphError skips the clip."""

    @abstractmethod
    def fit(self, examples: Sequence[Example], run: Run) -> Bundle:
        """Train on these examples alone. Targets arrive scaled to -1..1; a clip may lack some."""

    def prepare(self, run: Run) -> None:
        """Fetch or check what `extract` needs, so that its absence is one error and not one for each clip."""

    def extraction_jobs(self, run: Run) -> int:
        """How many processes may `extract` at once."""
        return run.jobs

    def predict(
        self, bundle: Bundle, examples: Sequence[Example], run: Run
    ) -> Sequence[Prediction | None] | None:
        """Predict held-out clips from their features; or None, to have a `Monitor` hear them.

        A None among them counts as wrong. For a clip with traces, `dimensions` may be (steps, targets).
        """
        return None

    def pool(self, group: Sequence[Features]) -> Features:
        """The motif of several clips' features. Recipes that define it support the motif protocol."""
        raise TonegraphError(f"the {self.name} recipe has no motif: use --protocol loso")

    def manifest(self, examples: Sequence[Example], **settings: Any) -> Manifest:
        """The manifest for a model fitted to `examples`, with this recipe's settings and any others."""
        clips = [example.clip for example in examples]
        return Manifest(
            name=self.name,
            recipe=self.name,
            labels=sorted({clip.label for clip in clips if clip.label}) if "labels" in self.learns else [],
            targets=sorted({name for c in clips for name in c.targets}) if "targets" in self.learns else [],
            settings=msgspec.json.decode(msgspec.json.encode(self.settings)) | settings,
            training_speakers=sorted({clip.speaker for clip in clips}),
        )


def recipe_class(name: str) -> type[Recipe[Any]] | type[FolderRecipe[Any]]:
    """The recipe of that name, imported only now."""
    if name not in NAMES:
        raise TonegraphError(f"there is no recipe {name!r}: choose from {', '.join(NAMES)}")
    package = "recipes" if name in RECIPES else "recipes.papers"
    return importlib.import_module(f".{package}.{name}", __package__).RECIPE
