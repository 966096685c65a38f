"""The default architecture on a frozen Whisper encoder, fitted to a user's clips, labels and ratings."""

import functools
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

import msgspec

from ...core.errors import TonegraphError
from ...models.backends.devices import open_graph
from ...models.bundle.settings import ModelSettings, NetworkShape
from ...models.encoder.shape import EncoderShape
from ...models.encoder.streaming import SpeechEncoder
from ..fit.export_encoder import export_encoder
from ..fit.whisper_weights import pretrained_encoder
from ..fusion.fit import FitConfig
from ..recipe import Run
from .forest import ForestSettings, PipelineRecipe

ENCODERS = {
    "tiny": EncoderShape("tiny", 384, layers=3, full_rate_layers=3, taps=2, rehears=True),
    "base": EncoderShape("base", 512, layers=4, full_rate_layers=4, taps=3, rehears=True),
    "small": EncoderShape("small", 768, layers=6, full_rate_layers=6, taps=4, rehears=True),
}
VERTICES = NetworkShape().vertices
# Chosen on training speakers of CREMA-D and BanglaSER, as were the encoders' layers.
_RIDGE = 12.0


class FusionSettings(ForestSettings, frozen=True, forbid_unknown_fields=True):
    """A larger `encoder` is more accurate and slower. `without` leaves vertices out of the GNN."""

    encoder: Literal["tiny", "base", "small"] = "base"
    epochs: Annotated[int, msgspec.Meta(ge=1, le=1_000)] = 8
    without: tuple[Literal["graphs", "mfcc", "prosody", "words", "encoder"], ...] = ()


class Fusion(PipelineRecipe[FusionSettings]):
    """The forest and the GNN, blended."""

    name = "fusion"
    Settings = FusionSettings
    learns = ("labels", "targets")
    ablations: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "all": {"without": ()},
        **{f"without {vertex}": {"without": (vertex,)} for vertex in VERTICES},
    }

    def design(self) -> FitConfig:
        """What to fit."""
        settings = self.settings
        vertices = tuple(vertex for vertex in VERTICES if vertex not in settings.without)
        if not vertices:
            raise TonegraphError(f"the GNN needs a vertex: keep one of {', '.join(VERTICES)}")
        model = ModelSettings(encoder=ENCODERS[settings.encoder], network=NetworkShape(vertices))
        return FitConfig(model, settings.epochs, settings.trees, ridge=_RIDGE)

    def prepare(self, run: Run) -> None:
        """Download Whisper's weights, once."""
        self.encoder_files()

    def encoder(self) -> SpeechEncoder:
        """Whisper's first layers, unchanged."""
        return _encoder(self.settings.encoder)

    def encoder_files(self) -> dict[str, bytes]:
        """Its part of the bundle."""
        return _files(self.settings.encoder)


@functools.lru_cache(1)
def _files(name: str) -> dict[str, bytes]:
    return {"encoder.onnx": export_encoder(pretrained_encoder(ENCODERS[name]))}


@functools.lru_cache(1)
def _encoder(name: str) -> SpeechEncoder:
    return SpeechEncoder(ENCODERS[name], open_graph(_files(name)["encoder.onnx"]))


RECIPE = Fusion
