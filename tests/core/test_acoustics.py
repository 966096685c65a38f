import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from tonegraph.core.acoustics import AcousticStream
from tonegraph.core.mel import CONTEXT
from tonegraph.core.summary import DESCRIPTORS, Summariser, layout
from tonegraph.core.timing import HOP, RATE, WINDOW_HOPS


def hops_of_a_buzz(hertz):
    seconds = np.arange(CONTEXT + 4 * HOP) / RATE
    wave = sum(np.sin(2 * np.pi * hertz * k * seconds) / k for k in range(1, 12)).astype(np.float32)
    return sliding_window_view(wave, CONTEXT + HOP)[::HOP].copy()


@pytest.mark.parametrize("hertz", [80, 130, 240, 410])
def test_pitch_is_in_semitones_above_the_lowest_a(hertz):
    pitch = AcousticStream().push(hops_of_a_buzz(hertz)).pitch
    assert np.median(pitch) == pytest.approx(12 * np.log2(hertz / 27.5), abs=0.3)


def test_gain_changes_no_descriptor():
    loud, quiet = (AcousticStream().push(hops_of_a_buzz(150) * np.float32(gain)) for gain in (1, 1 / 128))
    for name in ("mel", "mfcc", "prosody"):
        assert getattr(quiet, name) == pytest.approx(getattr(loud, name), abs=1e-3)


def test_a_summary_is_the_statistics_of_the_window():
    random = np.random.default_rng(0)
    descriptors = random.uniform(0.1, 1, (30, 20, DESCRIPTORS)).astype(np.float32)
    frames = random.standard_normal((30, 5, 4)).astype(np.float32)
    codebook = random.uniform(0.1, 1, (DESCRIPTORS, 6)).astype(np.float32)
    moments = np.hstack((frames.mean(1), (frames**2).mean(1)))
    summariser = Summariser(codebook, np.ones(DESCRIPTORS, np.float32), 4)
    summary, spans = summariser.push(np.zeros((30, 2), np.float32), descriptors, moments)[-1], layout(2, 6, 4)
    recent, encoded = (
        descriptors[-WINDOW_HOPS:].reshape(-1, DESCRIPTORS),
        frames[-WINDOW_HOPS:].reshape(-1, 4),
    )
    words = np.bincount(((recent[..., None] - codebook) ** 2).sum(1).argmin(1), minlength=6) / len(recent)
    assert summary[spans["mfcc"]] == pytest.approx(
        np.c_[recent.mean(0), recent.std(0)][:13].ravel(), abs=1e-4
    )
    assert summary[spans["words"]] == pytest.approx(np.sqrt(words), abs=1e-4)
    assert summary[spans["encoder"]] == pytest.approx(np.r_[encoded.mean(0), encoded.std(0)], abs=1e-4)
