"""Fine-tunes Whisper's first layers to stream: on emotion, and towards a teacher that hears clean speech."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...models.encoder.inputs import causal_windows, whole_windows
from ...models.encoder.network import Encoder, hop_moments
from ...models.encoder.shape import PAST_MEL_FRAMES, EncoderShape
from ..fit.export_encoder import export_encoder
from ..fit.loop import train_epochs
from ..fit.precision import fast_precision, training_device
from ..fit.whisper_weights import pretrained_encoder
from ..recipe import Run
from .corpora import ALL_LABELS, LABELS, TARGETS
from .encoder_batches import GROUP, REFERENCES, Batch, BatchMaker
from .excerpts import batches

_HEAD_RATE = 1e-3
_SMOOTHING = 0.05
_TEMPERATURE = 1.5
# A frame whose loudest band is about 35 dB below the peak counts half in the teacher's summary.
_AUDIBLE_MEL = 0.45
_CALIBRATION_BATCHES = 3


class Student(msgspec.Struct, frozen=True):
    """An encoder to train, and what the labels and the teacher's verdicts weigh beside its features."""

    shape: EncoderShape
    learning_rate: float
    label_weight: float
    verdict_weight: float


class Schedule(NamedTuple):
    """Training resumes after a whole epoch."""

    epochs: int
    steps: int


class _Targets(NamedTuple):
    frames: Tensor
    summaries: Tensor
    scores: Tensor


class _Heads(nn.Module):
    """Label scores and dimensions from clips' summaries: for a stranger, and against the usual voice."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.standardise = nn.BatchNorm1d(width, affine=False, momentum=0.03)
        self.stranger, self.relative = (nn.Linear(width, len(ALL_LABELS) + len(TARGETS)) for _ in range(2))
        self.gain = 8 / width**0.5
        for head in (self.stranger, self.relative):
            nn.init.zeros_(head.weight)

    def forward(self, standard: Tensor, batch: Batch, groups: int) -> tuple[Tensor, Tensor]:
        rows, grouped = F.dropout(standard * self.gain, 0.2), slice(groups * GROUP)
        by_group = rows[grouped].unflatten(0, (groups, GROUP))
        relative = self.relative((by_group - by_group[:, :REFERENCES].mean(1, keepdim=True)).flatten(0, 1))
        stranger = self.stranger(rows)
        loss = _label_loss(stranger, batch, batch.judged) + _label_loss(
            relative, batch, batch.relative[grouped]
        )
        return loss / 2, stranger[:, : len(LABELS)]


class _Teacher(nn.Module):
    """Its encoder is fixed. Its heads are fitted on the way, so that it has verdicts to teach."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder.requires_grad_(False)
        self.standardise = nn.BatchNorm1d(encoder.shape.taps * encoder.shape.width, affine=False)
        self.heads = _Heads(2 * encoder.shape.output_width)

    def forward(self, batch: Batch, lengths: list[int], groups: int) -> tuple[Tensor, _Targets]:
        mel, shape = batch.clean.float(), self.encoder.shape
        with torch.no_grad(), fast_precision(mel.device):
            taps = self.encoder.taps(*encoder_inputs(shape, mel, lengths))[0].float()
            loudest = mel[:, PAST_MEL_FRAMES:].unflatten(1, (5, -1)).amax((2, 3))[..., None]
            audible = torch.sigmoid(12 * (loudest - _AUDIBLE_MEL)) + 0.01
            moments = self.encoder.moments(taps) if shape.projection else hop_moments(taps, audible)
        summaries = self.heads.standardise(pooled(moments, lengths))
        loss, scores = self.heads(summaries, batch, groups)
        return loss, _Targets(self.standardise(taps.flatten(0, 1)), summaries, scores.detach())


class _Learner(nn.Module):
    def __init__(self, student: Student, teacher: EncoderShape) -> None:
        super().__init__()
        self.student, self.encoder = student, pretrained_encoder(student.shape)
        self.heads = _Heads(2 * student.shape.output_width)
        self.summary = nn.Linear(2 * student.shape.output_width, 2 * teacher.output_width)
        self.frames = nn.Linear(student.shape.taps * student.shape.width, teacher.taps * teacher.width)
        nn.init.zeros_(self.summary.weight)
        (nn.init.eye_ if student.shape.whisper == teacher.whisper else nn.init.zeros_)(self.frames.weight)

    def forward(self, batch: Batch, lengths: list[int], groups: int, targets: _Targets) -> Tensor:
        encoder, mel = self.encoder, batch.degraded.float()
        with fast_precision(mel.device):
            taps = encoder.taps(*encoder_inputs(encoder.shape, mel, lengths, batch.places))[0].float()
            moments, frames = encoder.moments(taps), self.frames((taps - encoder.centre) * encoder.scale)
        summaries = self.heads.standardise(pooled(moments, lengths))
        labels, scores = self.heads(summaries, batch, groups)
        softened = (F.log_softmax(values / _TEMPERATURE, 1) for values in (scores, targets.scores))
        return torch.stack(
            (
                labels,
                F.kl_div(*softened, reduction="batchmean", log_target=True) * _TEMPERATURE**2,
                F.mse_loss(self.summary(summaries) * 0.5, targets.summaries),
                F.mse_loss(frames.flatten(0, 1).float(), targets.frames),
            )
        )


def distil(
    students: Sequence[Student],
    teacher_encoder: Encoder,
    make: BatchMaker,
    schedule: Schedule,
    run: Run,
) -> list[bytes]:
    """Each student's 8-bit graph. They share batches and nothing else."""
    device, total = training_device(run.device), schedule.epochs * schedule.steps
    torch.manual_seed(run.seed)
    teacher = _Teacher(teacher_encoder)
    learners = [_Learner(student, teacher_encoder.shape) for student in students]
    everything = nn.ModuleList([teacher, *learners]).to(device)
    samples = [Batch(*map(torch.from_numpy, make(total + n))) for n in range(_CALIBRATION_BATCHES)]
    for learner in learners:
        _standardise_taps(learner.encoder, samples[0], device)
    optimiser = _optimiser(teacher, learners)
    peak_rates = [group["lr"] for group in optimiser.param_groups]
    weights = torch.tensor([(s.label_weight, s.verdict_weight, 1.5, 1.5) for s in students], device=device)
    upcoming: Iterator[Batch] | None = None

    def losses(epoch: int, _: np.random.Generator) -> Iterator[Tensor]:
        nonlocal upcoming
        first, means = epoch * schedule.steps, torch.zeros_like(weights)
        upcoming = upcoming or iter(batches(make, range(first, total), run.jobs, device))
        for step, batch in zip(range(first, first + schedule.steps), upcoming, strict=False):
            for group, rate in zip(optimiser.param_groups, peak_rates, strict=True):
                group["lr"] = rate * min(1, 20 * (step + 1) / total, 1.6 * (1 - step / total))
            lengths = batch.lengths.tolist()
            batch = Batch(*(field.to(device, non_blocking=True) for field in batch))
            probing, targets = teacher(batch, lengths, make.groups)
            parts = torch.stack([learner(batch, lengths, make.groups, targets) for learner in learners])
            means += parts.detach() / schedule.steps
            yield probing + (parts * weights).sum()
        for row in means.tolist():
            run.note(
                "Encoder epoch {}: labels {:.3f}, verdicts {:.3f}, summaries {:.3f}, frames {:.3f}".format(
                    epoch + 1, *row
                )
            )

    train_epochs(everything, optimiser, schedule.epochs, losses, run)
    return [
        export_encoder(x.encoder, (_degraded_inputs(x.encoder, sample, device) for sample in samples))
        for x in learners
    ]


def encoder_inputs(
    shape: EncoderShape, mel: Tensor, lengths: list[int], places: Tensor | None = None
) -> tuple[Tensor, ...]:
    """An encoder's arguments for whole runs, whose overlapped `mel` lies end to end."""
    causal = causal_windows([0] * len(lengths), lengths, shape.past_hops)
    windows = whole_windows(lengths) if shape.rehears else causal
    if places is None:
        places = torch.from_numpy(np.concatenate([np.arange(length) for length in lengths]))
    return mel, *(values.to(mel.device, non_blocking=True) for values in (places, torch.from_numpy(windows)))


def pooled(moments: Tensor, lengths: list[int]) -> Tensor:
    """Each run's weighted mean and spread, from its hops' moments."""
    owners = torch.from_numpy(np.repeat(np.arange(len(lengths)), lengths)).to(
        moments.device, non_blocking=True
    )
    totals = moments.new_zeros(len(lengths), moments.shape[1]).index_add(0, owners, moments)
    mean, square = (totals[:, :-1] / totals[:, -1:]).chunk(2, 1)
    return torch.cat((mean, (square - mean * mean).clamp(min=1e-4).sqrt()), 1)


def _label_loss(outputs: Tensor, batch: Batch, counted: Tensor) -> Tensor:
    rows = slice(len(outputs))
    scores, dimensions = outputs.split(len(ALL_LABELS), 1)
    possible, shares = batch.possible[rows], batch.shares[rows]
    shares = shares + _SMOOTHING * (possible / possible.sum(1, keepdim=True) - shares)
    errors = -(shares * scores.masked_fill(~possible, -1e4).log_softmax(1)).sum(1)
    errors = errors + (dimensions * 0.3 - batch.dimensions[rows]).square().sum(1)
    return (errors * counted).sum() / counted.sum().clamp(min=1)


def _degraded_inputs(encoder: Encoder, batch: Batch, device: torch.device) -> tuple[Tensor, ...]:
    return encoder_inputs(
        encoder.shape, batch.degraded.float().to(device), batch.lengths.tolist(), batch.places
    )


@torch.no_grad()
def _standardise_taps(encoder: Encoder, batch: Batch, device: torch.device) -> None:
    spread, centre = torch.std_mean(encoder.taps(*_degraded_inputs(encoder, batch, device))[0], (0, 1))
    encoder.centre.copy_(centre)
    encoder.scale.copy_(1 / (spread + 1e-3))


def _optimiser(teacher: _Teacher, learners: list[_Learner]) -> torch.optim.Optimizer:
    groups: list[dict[str, object]] = [{"params": list(teacher.heads.parameters()), "lr": _HEAD_RATE}]
    for learner in learners:
        slow: list[nn.Parameter] = []
        quick: list[nn.Parameter] = []
        for name, parameter in learner.named_parameters():
            (quick if name.startswith(("heads", "summary", "encoder.project")) else slow).append(parameter)
        groups += [{"params": slow, "lr": learner.student.learning_rate}, {"params": quick, "lr": _HEAD_RATE}]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)

    def clip(*_: object) -> None:
        for learner in learners:
            nn.utils.clip_grad_norm_(learner.parameters(), 3.0, foreach=True)

    optimiser.register_step_pre_hook(clip)
    return optimiser
