"""A bundle, loaded: all that streams share."""

import functools
from typing import TYPE_CHECKING

import numpy as np

from ..core.mel import FRAMES_PER_HOP, MEL_BANDS
from .backends.devices import open_step
from .bundle.format import Bundle, damaged
from .bundle.settings import RECIPES, model_settings
from .encoder.shape import VOICE_WIDTH
from .encoder.streaming import EncoderStream, SpeechEncoder
from .fusion.model import FusionModel, FusionState

if TYPE_CHECKING:
    from .interface import WaveformModel


class LoadedModel:
    """One of `fusion` and `waveform` is set. `device` is a torch device, or "cpu" for ONNX Runtime."""

    def __init__(self, bundle: Bundle, device: str, requested_device: str) -> None:
        self.labels, self.targets = bundle.manifest.labels, bundle.manifest.targets
        self.fusion: FusionModel | None = None
        self.waveform: WaveformModel | None = None
        self.encoder: SpeechEncoder | None = None
        self.uncertain_below = 0.0
        if bundle.manifest.recipe in RECIPES:
            self.fusion = FusionModel(bundle, device)
            self.encoder = _encoder(bundle, device)
            self.uncertain_below = self.fusion.settings.uncertain_below
            self._check_fit(bundle, self.fusion)
        else:
            from .papers.load import load_waveform_model

            self.waveform = load_waveform_model(bundle, requested_device)

    @property
    def voice_encoder(self) -> SpeechEncoder | None:
        """The encoder that tells speakers apart, if this model's own does not."""
        return None if self.fusion and self.fusion.settings.knows_voices else _shipped_encoder()

    def _check_fit(self, bundle: Bundle, model: FusionModel) -> None:
        """Files that match their checksums may still not fit each other, which only running them shows."""
        try:
            if self.encoder:
                outputs = EncoderStream(self.encoder).push(
                    np.zeros((1, FRAMES_PER_HOP, MEL_BANDS), np.float32)
                )
                if [output.shape for output in outputs] != [(1, 2 * model.encoder_width), (1, VOICE_WIDTH)]:
                    raise ValueError("the encoder's output has the wrong size")
            (trial,) = FusionState(model).predict(model.stranger.offset[None], [model.stranger])
            sizes = len(trial.dimensions), *map(len, trial.by_model.values())
            if sizes != (len(self.targets), *[len(self.labels)] * len(trial.by_model)):
                raise ValueError("its outputs are not its labels and targets")
            if self.labels and not (trial.by_model and np.isfinite(trial.probabilities).all()):
                raise ValueError("it predicts nothing")
        # ONNX Runtime's errors share no base class.
        except Exception as error:
            raise damaged(bundle.manifest.name, error) from error


def _encoder(bundle: Bundle, device: str) -> SpeechEncoder | None:
    shape = model_settings(bundle).encoder
    return SpeechEncoder(shape, open_step(bundle, "encoder", device)) if shape else None


@functools.cache
def _shipped_encoder() -> SpeechEncoder | None:
    return _encoder(Bundle.load(), "cpu")
