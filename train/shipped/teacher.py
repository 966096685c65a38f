"""What whisper-small hears in each clean recording: the targets that the small encoder learns to match."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from ...core.acoustics import AcousticStream
from ...core.arrays import Array
from ...core.mel import MEL_BANDS
from ...core.segmenter import MAX_HOPS
from ...core.timing import HOP
from ...models.encoder.shape import EncoderShape
from ..fit.precision import fast_precision
from ..fit.whisper_weights import pretrained_encoder
from .corpora import LABELS, Recording

TEACHER = EncoderShape("small", 768, layers=8, full_rate_layers=8, taps=4)
FRAME_WIDTH = 256
CLIP_WIDTH = 256


@dataclass(frozen=True)
class TeacherTargets:
    """Per recording: 25 Hz frames from the start of its speech, a summary, and a probe's label scores."""

    frames: list[Array]
    summaries: Array
    scores: Array


def teach(recordings: list[Recording], track: Callable[..., Iterable[Recording]]) -> dict[str, Array]:
    """Run the teacher over the speech of every recording, attending to all of it at once."""
    teacher = pretrained_encoder(TEACHER)

    @torch.no_grad()
    def hear(recording: Recording) -> Array:
        count = min(-(-(recording.speech_end - recording.speech_start) // HOP), MAX_HOPS)
        hops = recording.hops(recording.samples, recording.speech_start, count)
        mel = AcousticStream().push(hops, count - 1).mel.reshape(1, -1, MEL_BANDS)
        frames = teacher(torch.from_numpy(mel), torch.arange(count)[None], causal=False)
        return frames.flatten(0, 2).float().numpy()

    frames, statistics = [], []
    with fast_precision():
        sample = np.concatenate([hear(one) for one in recordings[:: max(len(recordings) // 250, 1)]])
        frame_axes = PCA(FRAME_WIDTH, random_state=0).fit(sample)
        for recording in track(recordings, "Running the teacher"):
            heard = hear(recording)
            frames.append(_softly_whitened(frame_axes, heard).astype(np.float16))
            statistics.append(np.concatenate((heard.mean(0), heard.std(0))))
    standard = StandardScaler().fit_transform(np.array(statistics))
    return {
        "frames": np.concatenate(frames),
        "ends": np.cumsum([len(rows) for rows in frames]),
        "summaries": _softly_whitened(PCA(CLIP_WIDTH, random_state=0).fit(standard), standard),
        "scores": _probe(standard, recordings),
    }


def lessons(arrays: dict[str, Array]) -> TeacherTargets:
    """What `teach` returned, by recording."""
    return TeacherTargets(
        np.split(arrays["frames"], arrays["ends"][:-1]), arrays["summaries"], arrays["scores"]
    )


def _softly_whitened(axes: PCA, rows: Array) -> Array:
    # Halfway to white: the few largest components would otherwise be the whole loss.
    spread = np.sqrt(axes.explained_variance_)
    return (axes.transform(rows) / np.sqrt(spread * spread.mean())).astype(np.float32)


def _probe(statistics: Array, recordings: list[Recording]) -> Array:
    acted = np.array([recording.acted and recording.label in LABELS for recording in recordings])
    labels = np.array([recording.label for recording in recordings])
    probe = LogisticRegression(C=0.002, class_weight="balanced", max_iter=200)
    return probe.fit(statistics[acted], labels[acted]).decision_function(statistics).astype(np.float32)
