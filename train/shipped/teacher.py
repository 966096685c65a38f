"""What a larger encoder makes of each clean recording: the targets that a student learns to match."""

import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from ...core.arrays import Array
from ...core.timing import HOP
from ...models.encoder.inputs import overlapped
from ...models.encoder.network import Encoder, hop_moments
from ...models.encoder.shape import PAST_MEL_FRAMES
from ..fit.precision import fast_precision, training_device
from ..recipe import Run
from .corpora import BURSTS, LABELS, UNLABELLED, Recording
from .excerpts import excerpt
from .whole_runs import encoder_inputs, pooled

SUMMARY_WIDTH = 256
_MOST_HOPS = 15
_PASS_HOPS = 96
# Of the corpora that a student seldom draws from, this share is enough.
_SHARES = {"voices": 0.45, "ordinary": 0.5, BURSTS: 0.7}
# A frame whose loudest band is about 35 dB below the peak counts half in Whisper's summary.
_AUDIBLE_MEL = 0.45


def taught_recordings(recordings: Sequence[Recording]) -> list[Recording]:
    """Those that a student learns from, cut to the length that the teacher hears."""
    return [
        replace(r, speech_end=min(r.speech_end, r.speech_start + _MOST_HOPS * HOP))
        for r in recordings
        if not r.validation
        and (r.label or r.corpus in UNLABELLED)
        and zlib.crc32(r.clip.path.name.encode()) / 2**32 < _SHARES.get(r.corpus, 1)
    ]


def teach(teacher: Encoder, recordings: Sequence[Recording], run: Run) -> Array:
    """A row for each recording: a probe's scores for `LABELS`, then the teacher's summary, reduced."""
    standard = StandardScaler().fit_transform(_summaries(teacher, recordings, run))
    axes = PCA(min(2 * SUMMARY_WIDTH, *standard.shape), svd_solver="randomized", random_state=run.seed)
    components, labels = axes.fit_transform(standard), np.array([r.label or "" for r in recordings])
    labelled = np.isin(labels, LABELS)
    probe = LogisticRegression(alpha=1 / 0.003, class_weight="balanced", max_iter=200)
    scores = probe.fit(components[labelled], labels[labelled]).decision_function(components)
    # Halfway to white: the few largest components would otherwise be the whole loss.
    spread = components[:, :SUMMARY_WIDTH].std(0) + 1e-6
    summaries = components[:, :SUMMARY_WIDTH] / np.sqrt(spread * spread.mean())
    return np.hstack((scores, summaries), dtype=np.float32)


@torch.no_grad()
def _summaries(teacher: Encoder, recordings: Sequence[Recording], run: Run) -> Array:
    device, random, shape = training_device(run.device), np.random.default_rng(run.seed), teacher.shape
    excerpts = [excerpt(recording, 1.0, _MOST_HOPS, random) for recording in recordings]
    hops = np.array([one.hops for one in excerpts])
    # Runs of one length share a pass, so that none attends to padding.
    alike = [(np.flatnonzero(hops == length), _PASS_HOPS // length) for length in np.unique(hops)]
    passes = [own[first : first + size] for own, size in alike for first in range(0, len(own), size)]
    rows, teacher = np.zeros((len(excerpts), 2 * shape.output_width), np.float32), teacher.to(device)
    with fast_precision(device):
        for own in run.track(passes, "Running the teacher", len(passes)):
            lengths = hops[own].tolist()
            mels = [overlapped(excerpts[index].mel(_MOST_HOPS if shape.rehears else 1)) for index in own]
            mel = torch.from_numpy(np.concatenate(mels)).to(device)
            taps = teacher.taps(*encoder_inputs(shape, mel, lengths))[0].float()
            loudest = mel[:, PAST_MEL_FRAMES:].unflatten(1, (5, -1)).amax((2, 3))[..., None]
            audible = torch.sigmoid(12 * (loudest - _AUDIBLE_MEL)) + 0.01
            moments = teacher.moments(taps) if shape.projection else hop_moments(taps, audible)
            rows[own] = pooled(moments, lengths).cpu().numpy()
    return rows
