"""The shipped `default` model, rebuilt from the public corpora. Every long step is kept in the cache."""

import subprocess
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import msgspec

from ...models.bundle.format import Bundle, Manifest
from ...models.encoder.shape import EncoderShape
from ..fit.whisper_weights import REVISIONS
from ..fusion.examples import TrainingExample
from ..fusion.fit import FitConfig, Fitted
from ..recipe import FolderRecipe, Run
from ..shipped import encoders, heads
from ..shipped.corpora import LABELS, TARGETS, allowed_clips, load_conditions, speaker_name
from ..shipped.distil_encoder import EncoderSettings
from ..shipped.examples import EncoderFile, gather_examples


class Default(FolderRecipe[EncoderSettings]):
    """A streaming encoder distilled from Whisper small, then the forest, the GNN and the speaker filter."""

    name = "default"
    Settings = EncoderSettings
    shape: ClassVar[EncoderShape] = encoders.DEFAULT
    config: ClassVar[FitConfig] = heads.DEFAULT

    def teacher(self) -> bytes | None:
        """The graph that its encoder learns from, or None for Whisper itself."""
        return None

    def encoder(self, data: Path, run: Run) -> EncoderFile:
        """Its encoder, trained now unless the cache has it."""
        path = encoders.trained_encoder(self.shape, self.settings, self.teacher(), data, run)
        return EncoderFile(self.shape, path)

    def build(self, data: Path, run: Run) -> Bundle:
        """Train on the folder that holds the corpora."""
        encoder = self.encoder(
            data, replace(run, checkpoints=run.checkpoints and run.checkpoints / "encoder")
        )
        allowed = allowed_clips(data)
        training, validation = gather_examples(allowed, encoder, load_conditions(data), run)
        speakers = {speaker_name(corpus, clip) for corpus, clip, validates in allowed if not validates}
        return self.assemble(Fitted(training, self.config, run), speakers, validation, encoder, run)

    def assemble(
        self,
        fitted: Fitted,
        speakers: set[str],
        validation: list[TrainingExample],
        encoder: EncoderFile,
        run: Run,
    ) -> Bundle:
        """Blend the models and fit the filter on the validation speakers, and bundle it all."""
        model, files = fitted.export(fitted.calibrate(validation), validation)
        origin = {
            "seed": run.seed,
            "commit": _commit(),
            "whisper": REVISIONS[self.shape.whisper],
            "encoder": self.settings,
            "heads": {k: v for k, v in vars(fitted.config).items() if k != "model"},
        }
        manifest = Manifest(
            name=self.name,
            recipe=self.name,
            labels=list(LABELS),
            targets=list(TARGETS),
            settings={"model": model, "training": msgspec.json.decode(msgspec.json.encode(origin))},
            training_speakers=sorted(speakers),
        )
        return Bundle.build(manifest, files | {"encoder.onnx": encoder.path.read_bytes()})


def _commit() -> str | None:
    """None unless this runs from a clone."""
    try:
        found = subprocess.run(
            ["git", "rev-parse", "HEAD"], cwd=Path(__file__).parent, capture_output=True, text=True
        )
    except OSError:
        return None
    return found.stdout.strip() or None


RECIPE = Default
