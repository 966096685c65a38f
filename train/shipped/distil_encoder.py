"""Fine-tunes whisper-tiny's first layers to stream: on emotion, on speakers, and towards the teacher."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...core.acoustics import AcousticStream
from ...core.mel import FRAMES_PER_HOP, MEL_BANDS
from ...core.segmenter import MAX_HOPS
from ...core.timing import HOP, RATE
from ...models.encoder.network import Encoder
from ...models.encoder.shape import VOICE_WIDTH, EncoderShape
from ..data.augment import SPEEDS, RecordingConditions, change_speed
from ..fit.checkpoint import Checkpoint
from ..fit.precision import fast_precision
from ..fit.whisper_weights import pretrained_encoder
from .corpora import LABELS, Recording
from .teacher import CLIP_WIDTH, FRAME_WIDTH, TeacherTargets

_BATCH = 16
_MAX_CROP_HOPS = 14
_LEARNING_RATE = 3e-4
# How often a corpus's clips are drawn per epoch: the small languages would otherwise be drowned.
_REPEATS = {"emodb": 1.7, "banglaser": 1.1, "ordinary": 1.5, "crema-d": 1.0}
# At full weight, ordinary speech teaches "an unfamiliar recording is neutral".
_ORDINARY_WEIGHT = 0.15


class _Draw(NamedTuple):
    recording: int
    speed: int
    start: int
    hops: int


class _Student(nn.Module):
    def __init__(self, voices: int) -> None:
        super().__init__()
        self.encoder = pretrained_encoder(EncoderShape())
        width = self.encoder.shape.output_width
        self.pooled_norm = nn.BatchNorm1d(2 * width, affine=False, momentum=0.03)
        self.emotion = nn.Linear(2 * width, len(LABELS))
        self.summary = nn.Linear(2 * width, CLIP_WIDTH)
        self.frame = nn.Linear(width, FRAME_WIDTH)
        # Trains the hidden layer of the voice head, whose own last layer is fitted afterwards.
        self.voice = nn.Linear(self.encoder.voice_hidden.out_features, VOICE_WIDTH)
        self.voices = nn.Parameter(torch.randn(voices, VOICE_WIDTH) * 0.05)
        for head in (self.emotion, self.summary, self.frame):
            nn.init.zeros_(head.weight)

    def forward(self, mel: Tensor, hops: Tensor) -> tuple[Tensor, ...]:
        with fast_precision():
            frames = self.encoder(mel, hops)
            voices = self.voice(F.relu(self.encoder.voice_hidden(frames)).mean(-2)).float()
            echoed = self.frame(frames).float()
        frames = frames.float()
        mean, variance = frames.mean((1, 2)), frames.var((1, 2), correction=0)
        pooled = self.pooled_norm(torch.cat((mean, (variance + 1e-4).sqrt()), 1))
        voice = F.normalize(voices.sum(1)) @ F.normalize(self.voices).T
        emotion = self.emotion(F.dropout(pooled, 0.3, self.training)) * 0.25
        return emotion, voice, self.summary(pooled) * 0.25, echoed.flatten(1, 2)


def train_encoder(
    recordings: list[Recording],
    lessons: TeacherTargets,
    channels: RecordingConditions,
    epochs: int,
    checkpoint_path: Path,
    report: Callable[[str], None],
    seed: int = 0,
) -> Encoder:
    """Train, or resume from the last finished epoch."""
    torch.manual_seed(seed)
    speakers = {name: index for index, name in enumerate(sorted({r.speaker for r in recordings}))}
    student = _Student(len(speakers) * len(SPEEDS)).train()
    pretrained = {n: p for n, p in student.encoder.named_parameters() if not n.startswith("voice")}
    known = set(map(id, pretrained.values()))
    groups = [list(pretrained.values()), [p for p in student.parameters() if id(p) not in known]]
    optimiser = torch.optim.AdamW([{"params": group} for group in groups], betas=(0.9, 0.98), fused=True)
    checkpoint = Checkpoint(checkpoint_path, student, optimiser)
    for epoch in range(checkpoint.restore(), epochs):
        torch.manual_seed(seed + epoch)
        random = np.random.default_rng((seed, epoch))
        batches = list(_batches(recordings, random))
        totals = np.zeros(5)
        for step, batch in enumerate(batches):
            progress = (epoch + step / len(batches)) / epochs
            decay = min(1.0, 1.6 * (1 - progress))
            optimiser.param_groups[0]["lr"] = _LEARNING_RATE * decay * min(1.0, progress / 0.05)
            optimiser.param_groups[1]["lr"] = 4 * _LEARNING_RATE * decay
            losses = _losses(student, batch, recordings, lessons, channels, speakers, random)
            optimiser.zero_grad()
            (losses @ torch.tensor([1.0, 0.5, 0.12, 1.5, 1.5])).backward()
            nn.utils.clip_grad_norm_(student.parameters(), 3.0, foreach=True)
            optimiser.step()
            totals += losses.detach().numpy()
        checkpoint.save(epoch + 1)
        named = zip(("emotion", "probe", "speaker", "summary", "frames"), totals / len(batches), strict=True)
        report(f"encoder epoch {epoch + 1}/{epochs}: " + ", ".join(f"{n} {loss:.3f}" for n, loss in named))
    return student.encoder.eval()


def _batches(recordings: list[Recording], random: np.random.Generator) -> Iterator[list[_Draw]]:
    draws = []
    for index, recording in enumerate(recordings):
        for _ in range(int(_REPEATS[recording.corpus] + random.random())):
            speed = int(random.choice(len(SPEEDS), p=(0.5, 0.25, 0.25)))
            start = int(recording.speech_start / SPEEDS[speed] - random.uniform(0, HOP))
            end = min(recording.speech_end, recording.speech_start + MAX_HOPS * HOP) / SPEEDS[speed]
            length = max(round((end - start) / HOP + 0.3), 1)
            # Ordinary speech is cut to the acted clips' lengths, so that length does not mean neutral.
            hops = min(length, _MAX_CROP_HOPS if recording.acted else int(random.integers(6, 13)))
            draws.append(_Draw(index, speed, start + HOP * int(random.integers(length - hops + 1)), hops))
    # Batches hold one length, give or take: the exact length would sort by tempo, and so by emotion.
    draws.sort(key=lambda draw: draw.hops + random.uniform(0, 2.5))
    for first in random.permutation(len(draws) // _BATCH) * _BATCH:
        batch = draws[first : first + _BATCH]
        hops = int(np.median([draw.hops for draw in batch]))
        yield [draw._replace(hops=hops) for draw in batch]


def _example(
    draw: _Draw,
    recording: Recording,
    taught: np.ndarray,
    channels: RecordingConditions,
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    margin = RATE // 2
    speed = SPEEDS[draw.speed]
    first = max(draw.start - margin, 0)
    samples = change_speed(recording.samples, speed)[first : draw.start + draw.hops * HOP + margin // 4]
    if random.random() > 0.15:
        samples = channels.apply(samples, random)
    hops = recording.hops(samples, draw.start - first, draw.hops)
    mel = AcousticStream().push(hops, min(1, draw.hops - 1)).mel.reshape(-1, MEL_BANDS)
    if random.random() < 0.4:
        band = random.integers(MEL_BANDS)
        mel[:, band : band + random.integers(1, 10)] = mel.mean()
    # The teacher's frames at the same moments of the clean recording.
    frame = HOP // 5
    centres = (draw.start + (np.arange(len(mel) * 5 // FRAMES_PER_HOP) + 0.5) * frame) * speed
    places = np.clip((centres - recording.speech_start) / frame - 0.5, 0, len(taught) - 1.001)
    below = places.astype(int)
    share = (places - below)[:, None].astype(np.float32)
    return mel, taught[below] * (1 - share) + taught[below + 1] * share


def _losses(
    student: _Student,
    batch: list[_Draw],
    recordings: list[Recording],
    lessons: TeacherTargets,
    channels: RecordingConditions,
    speakers: dict[str, int],
    random: np.random.Generator,
) -> Tensor:
    indices = [draw.recording for draw in batch]
    heard = [recordings[index] for index in indices]
    examples = [
        _example(draw, recording, lessons.frames[draw.recording], channels, random)
        for draw, recording in zip(batch, heard, strict=True)
    ]
    mel, taught = (torch.from_numpy(np.stack(column)) for column in zip(*examples, strict=True))
    length = batch[0].hops
    # Late places in a run must be as familiar as early ones.
    offsets = random.integers(MAX_HOPS - length + 1, size=len(batch)) * (random.random(len(batch)) < 0.25)
    emotion, voice, summary, frames = student(mel, torch.from_numpy(offsets[:, None] + np.arange(length)))

    possible = torch.from_numpy(np.stack([recording.possible for recording in heard]))
    log_probabilities = emotion.masked_fill(~possible, -1e4).log_softmax(1)
    targets = torch.from_numpy(np.stack([recording.target for recording in heard]))
    weights = torch.tensor([1.0 if recording.acted else _ORDINARY_WEIGHT for recording in heard])
    probed = torch.from_numpy(lessons.scores[indices]).masked_fill(~possible, -1e4).div(1.5).softmax(1)
    acted = torch.tensor([float(recording.acted and recording.label in LABELS) for recording in heard])
    voices = torch.tensor(
        [speakers[r.speaker] * len(SPEEDS) + d.speed for d, r in zip(batch, heard, strict=True)]
    )
    return torch.stack(
        (
            -((targets * log_probabilities).sum(1) * weights).mean(),
            -((probed * log_probabilities).sum(1) * acted).mean(),
            F.cross_entropy(24 * (voice - 0.15 * F.one_hot(voices, voice.shape[1])), voices),
            F.mse_loss(summary, torch.from_numpy(lessons.summaries[indices])),
            F.mse_loss(frames, taught),
        )
    )
