import numpy as np
import pytest
import torch
from sklearn.metrics import roc_curve

from tonegraph.core.acoustics import AcousticStream
from tonegraph.core.mel import CONTEXT, FRAME_LENGTH, FRAME_STEP
from tonegraph.core.timing import HOP
from tonegraph.train.data.augment import RecordingConditions
from tonegraph.train.speaker.batches import SPEEDS, Batches
from tonegraph.train.speaker.corpora import SpeechClip
from tonegraph.train.speaker.verification import equal_error_rate


def test_the_equal_error_rate_agrees_with_scikit_learns_curve():
    random = np.random.default_rng(0)
    speakers = np.arange(200) % 10
    voices = random.normal(size=(10, 8))[speakers] + random.normal(size=(200, 8))
    unit, pairs = voices / np.linalg.norm(voices, axis=1, keepdims=True), np.triu_indices(200, 1)
    false_alarms, hits, _ = roc_curve((speakers[:, None] == speakers)[pairs], (unit @ unit.T)[pairs])
    expected = 100 * np.maximum(false_alarms, 1 - hits).min()
    assert equal_error_rate(voices, speakers) == pytest.approx(expected, abs=0.1)


def test_training_crops_have_the_pipelines_log_mel(speech):
    samples = speech[8_000:][: CONTEXT + 9 * HOP].copy()
    hops = np.lib.stride_tricks.sliding_window_view(samples, CONTEXT + HOP)[::HOP].copy()
    expected = np.concatenate(AcousticStream().push(hops, lead=8).mel)
    # One sample longer than a crop, so that it can start only at the first.
    clip = SpeechClip(
        "voices", "a", "neutral", np.pad(samples[CONTEXT + FRAME_STEP - FRAME_LENGTH :], (0, 1))
    )
    batches = Batches([clip], RecordingConditions([samples], []), "cpu", 0)
    torch.manual_seed(0)
    found = batches.plain(torch.tensor([SPEEDS.index(1)]))[0].numpy()
    # Training draws a level of its own.
    differences = (found - expected)[-40:][expected[-40:] > 0.3]
    assert differences.std() < 0.01
    assert all(part.isfinite().all() for part in batches.draw(16, invented=4))
