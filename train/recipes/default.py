"""The shipped model, rebuilt from the public corpora. Every long step resumes after an interruption."""

from pathlib import Path
from typing import Annotated

import msgspec

from ...models.bundle.format import Bundle
from ..data.cache import cache_folder, load_arrays, save_arrays
from ..fusion.fit import Fitted
from ..recipe import FolderRecipe, Run
from ..shipped.assemble import DESIGN, assemble, gather_lessons, quantised_files
from ..shipped.corpora import allowed_clips, load_channels, load_recordings
from ..shipped.distil_encoder import train_encoder
from ..shipped.speaker_lda import fit_voice_projection
from ..shipped.teacher import lessons, teach


class DefaultSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The defaults make the shipped model."""

    encoder_epochs: Annotated[int, msgspec.Meta(ge=1, le=200)] = 24


class Default(FolderRecipe[DefaultSettings]):
    """Teacher, streaming encoder, then the forest and the GNN."""

    name = "default"
    Settings = DefaultSettings

    def build(self, data: Path, run: Run) -> Bundle:
        """Train on the folder that holds the corpora."""
        folder = run.checkpoints or cache_folder() / "checkpoints" / "default"
        recordings = load_recordings(run.track(allowed_clips(data), "Reading the corpora"))
        channels, heard = load_channels(data), [one for one in recordings if not one.validation]
        if (taught := load_arrays(folder / "teacher.safetensors")) is None:
            taught = teach(heard, run.track)
            save_arrays(folder / "teacher.safetensors", taught)
        epochs, checkpoint = self.settings.encoder_epochs, folder / "encoder.safetensors"
        encoder = train_encoder(heard, lessons(taught), channels, epochs, checkpoint, run.note, run.seed)
        fit_voice_projection(encoder, run.track(heard, "Comparing voices"), channels, run.seed)
        files = quantised_files(encoder, heard, channels)
        training, validation = gather_lessons(recordings, channels, files, folder, run)
        return assemble(Fitted(training, DESIGN, run), training, validation, files)


RECIPE = Default
