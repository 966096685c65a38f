import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d
from skimage import feature, filters

from tonegraph.core import detect_edges, structural_series
from tonegraph.core.edges import DETECTORS, StructuralStream
from tonegraph.core.errors import TonegraphError


def wave(seed, length=3_000):
    """Fades at both ends, where libraries pad differently."""
    noise = np.random.default_rng(seed).normal(size=length)
    return (gaussian_filter1d(noise, 1 + seed % 3) * np.hanning(length)).astype(np.float32)


def image(signal):
    return np.tile(signal.astype(float), (3, 1))


def peaks(magnitude, threshold):
    inner = magnitude[1:-1]
    return np.pad(
        (inner >= magnitude[:-2]) & (inner >= magnitude[2:]) & (inner >= threshold) & (inner > 0), 1
    )


def deviations(segments, window, step):
    means = [segment.mean(dtype=float) for segment in segments]
    return np.array([np.std(means[k : k + window]) for k in range(0, len(means) - window + 1, step)])


@pytest.mark.parametrize("seed", range(6))
def test_canny_matches_scikit_image(seed):
    expected = feature.canny(image(wave(seed)), 2**0.5, 0.28, 0.7, use_quantiles=True, mode="nearest")[1]
    assert expected.sum() > 100
    assert np.array_equal(detect_edges(wave(seed)), expected)


@pytest.mark.parametrize("detector", ["sobel", "prewitt"])
@pytest.mark.parametrize("signal", [wave(0), wave(1), np.round(wave(2) * 8), np.zeros(20), np.arange(9.0)])
def test_sobel_and_prewitt_are_the_strong_peaks_of_scikit_image_gradients(detector, signal):
    magnitude = getattr(filters, detector)(image(signal))[1].round(9)
    assert np.array_equal(
        detect_edges(signal, detector), peaks(magnitude, 2 * np.sqrt(np.mean(magnitude**2)))
    )


def test_all_is_the_union():
    canny, sobel = detect_edges(wave(0)), detect_edges(wave(0), "sobel")
    assert (sobel & ~canny).any()
    assert np.array_equal(detect_edges(wave(0), "all"), canny | sobel)


@pytest.mark.parametrize("detector", DETECTORS)
def test_a_step_has_an_edge_on_each_side(detector):
    assert np.flatnonzero(detect_edges(np.repeat([0, 1], 50), detector)).tolist() == [49, 50]


@pytest.mark.parametrize("detector", DETECTORS)
@pytest.mark.parametrize("signal", [[], [1], [0, 1], np.zeros(500), np.full(500, 0.3)])
def test_flat_and_tiny_signals_have_no_edges_and_no_series(signal, detector):
    assert detect_edges(signal, detector).tolist() == [False] * len(signal)
    assert len(structural_series(signal, 2, 1, detector)) == 0


@given(st.integers(0, 99), st.integers(2, 40), st.integers(1, 40), st.sampled_from(DETECTORS))
def test_the_series_is_the_sliding_deviation_of_segment_means(seed, window, step, detector):
    signal, step = wave(seed, 1_000), min(step, window)
    scaled = (signal.astype(float) - signal.min()) / np.ptp(signal)
    expected = deviations(np.split(scaled, np.flatnonzero(detect_edges(signal, detector))), window, step)
    assert structural_series(signal, window, window - step, detector) == pytest.approx(expected, abs=1e-6)


def test_the_stream_thresholds_each_hop_at_the_mean_gradient_so_far():
    signal, delay = wave(1, 4_000), 8
    padded = np.pad(signal.astype(float), (delay + 1, 0))
    magnitude = abs(np.gradient(gaussian_filter1d(padded, 2**0.5, mode="constant")))[1:]
    # The mean runs one sample behind the peaks.
    flags = [
        peaks(magnitude, magnitude[: end - 1].sum() / end)[end - 1_000 : end]
        for end in range(1_000, 4_001, 1_000)
    ]
    closed = np.split(padded[1:4_001], np.flatnonzero(np.concatenate(flags)))[:-1]
    series, counts = StructuralStream(16, 4).push(signal.reshape(4, -1))
    assert counts[-1] == len(series) > 10
    assert series == pytest.approx(deviations(closed, 16, 12), rel=1e-5)


def test_bad_arguments_name_the_remedy():
    with pytest.raises(TonegraphError, match="canny, sobel"):
        detect_edges([1, 2, 3], "roberts")
    with pytest.raises(TonegraphError, match="smaller overlap"):
        structural_series([1, 2, 3], 10, 10)
