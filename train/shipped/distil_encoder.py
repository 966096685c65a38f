"""Fine-tunes Whisper's first layers to stream: on emotion, and towards a teacher that hears clean speech."""

from collections.abc import Iterator
from typing import Annotated

import msgspec
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...models.encoder.shape import EncoderShape
from ..fit.export_encoder import export_encoder
from ..fit.loop import train_epochs
from ..fit.precision import fast_precision, training_device
from ..fit.whisper_weights import pretrained_encoder
from ..recipe import Run
from .corpora import ALL_LABELS, LABELS, TARGETS
from .encoder_batches import Batch, BatchMaker
from .whole_runs import encoder_inputs, pooled

_HEAD_RATE = 1e-3
_SMOOTHING = 0.05
_TEMPERATURE = 1.5
_SUMMARY_WEIGHT = 3.0
_CALIBRATION_BATCHES = 6

Count = Annotated[int, msgspec.Meta(ge=1, le=10_000)]
Rate = Annotated[float, msgspec.Meta(gt=0, le=1)]
Weight = Annotated[float, msgspec.Meta(ge=0)]
Layers = Annotated[int, msgspec.Meta(ge=0)]


class EncoderSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An epoch is `steps` batches of `hops` hops. With any layer frozen, so are the convolutions."""

    epochs: Count = 10
    steps: Count = 150
    hops: Count = 224
    frozen_layers: Layers = 1
    learning_rate: Rate = 1e-4
    label_weight: Weight = 0.8
    verdict_weight: Weight = 0.2


class _Student(nn.Module):
    def __init__(self, shape: EncoderShape, taught_width: int) -> None:
        super().__init__()
        self.encoder, width = pretrained_encoder(shape), 2 * shape.output_width
        self.standardise = nn.BatchNorm1d(width, affine=False, track_running_stats=False)
        self.labels = nn.Linear(width, len(ALL_LABELS) + len(TARGETS))
        self.summary = nn.Linear(width, taught_width - len(LABELS))
        for head in (self.labels, self.summary):
            nn.init.zeros_(head.weight)

    def forward(self, batch: Batch) -> Tensor:
        """The losses on the labels, on the teacher's verdicts and on its summaries."""
        with fast_precision(batch.mel.device):
            moments = self.encoder(*self.inputs(batch))[0]
        summaries = self.standardise(pooled(moments, batch.lengths.tolist()))
        outputs = self.labels(F.dropout(summaries * 0.35, 0.2))
        own, taught = (F.log_softmax(x[:, : len(LABELS)] / _TEMPERATURE, 1) for x in (outputs, batch.taught))
        verdicts = F.kl_div(own, taught, reduction="none", log_target=True).sum(1) * _TEMPERATURE**2
        errors = (self.summary(summaries) * 0.5 - batch.taught[:, len(LABELS) :]).square().mean(1)
        # A fragment says little of its clip.
        counts = (batch.lengths / 6).clamp(max=1)
        return torch.stack((_label_losses(outputs, batch), verdicts, errors)) @ counts / counts.sum()

    def inputs(self, batch: Batch) -> tuple[Tensor, ...]:
        return encoder_inputs(self.encoder.shape, batch.mel, batch.lengths.tolist(), batch.places)


def distil(shape: EncoderShape, make: BatchMaker, settings: EncoderSettings, run: Run) -> bytes:
    """The trained encoder's 8-bit graph. Training resumes after a whole epoch."""
    device, total = training_device(run.device), settings.epochs * settings.steps

    def batch(number: int) -> Batch:
        return Batch(*(torch.from_numpy(field).to(device) for field in make(number)))

    torch.manual_seed(run.seed)
    samples = [batch(total + number) for number in range(_CALIBRATION_BATCHES)]
    student = _Student(shape, samples[0].taught.shape[1]).to(device)
    encoder = student.encoder
    with torch.no_grad():
        taps = torch.cat([encoder.taps(*student.inputs(sample))[0] for sample in samples])
        encoder.centre.copy_(taps.mean((0, 1)))
        encoder.scale.copy_(1 / (taps.std((0, 1)) + 1e-3))
    optimiser = _optimiser(student, settings.frozen_layers)
    weights = torch.tensor((settings.label_weight, settings.verdict_weight, _SUMMARY_WEIGHT), device=device)

    def losses(epoch: int, _: np.random.Generator) -> Iterator[Tensor]:
        means = torch.zeros_like(weights)
        for step in range(epoch * settings.steps, (epoch + 1) * settings.steps):
            for group, rate in zip(optimiser.param_groups, (settings.learning_rate, _HEAD_RATE), strict=True):
                group["lr"] = rate * min(1, 25 * (step + 1) / total, 1.4 * (1 - step / total))
            parts = student(batch(step))
            means += parts.detach() / settings.steps
            yield parts @ weights
        run.note("Epoch {}: labels {:.3f}, verdicts {:.3f}, summaries {:.3f}".format(epoch + 1, *means))

    train_epochs(student, optimiser, settings.epochs, losses, run)
    return export_encoder(encoder, map(student.inputs, samples))


def _label_losses(outputs: Tensor, batch: Batch) -> Tensor:
    scores, dimensions = outputs.split(len(ALL_LABELS), 1)
    shares = batch.shares + _SMOOTHING * (batch.possible / batch.possible.sum(1, keepdim=True) - batch.shares)
    errors = -(shares * scores.masked_fill(~batch.possible, -1e4).log_softmax(1)).sum(1)
    return (errors + (dimensions * 0.3 - batch.dimensions).square().sum(1)) * batch.shares.any(1)


def _optimiser(student: _Student, frozen_layers: int) -> torch.optim.Optimizer:
    encoder = student.encoder
    for part in (encoder.first_convolution, encoder.second_convolution, encoder.layers[:frozen_layers]):
        part.requires_grad_(not frozen_layers)
    groups: tuple[list[nn.Parameter], list[nn.Parameter]] = [], []
    for name, parameter in student.named_parameters():
        if parameter.requires_grad:
            groups[name.startswith(("labels", "summary", "encoder.project"))].append(parameter)
    optimiser = torch.optim.AdamW([{"params": group} for group in groups], betas=(0.9, 0.98), fused=True)

    def clip(*_: object) -> None:
        nn.utils.clip_grad_norm_(student.parameters(), 3.0, foreach=True)

    optimiser.register_step_pre_hook(clip)
    return optimiser
