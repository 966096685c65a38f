import numpy as np
import pytest
import scipy.fft
import scipy.signal
import soxr
from transformers.audio_utils import mel_filter_bank, spectrogram, window_function

from tonegraph.core.acoustics import AcousticStream
from tonegraph.core.mel import CONTEXT
from tonegraph.core.voice_statistics import VOICE_STATISTICS, VoiceStatistics
from tonegraph.stream.pipeline.segmentation import cut_hops


def measured(*utterances):
    statistics = VoiceStatistics()
    for samples in utterances:
        hops = cut_hops(samples)
        frames = AcousticStream().push(hops)
        statistics.add(hops[:, CONTEXT:], np.concatenate((frames.mfcc, frames.prosody), 2))
    return statistics.values()


def vowel(hertz, jitter=0.0, shimmer=0.0):
    """Two seconds of damped pulses, made at 20 times the rate; and their true jitter and shimmer."""
    random, rate, count = np.random.default_rng(0), 320_000, 2 * hertz
    periods = np.round(rate / hertz * (1 + jitter * random.standard_normal(count))).astype(int)
    amplitudes = 1 + shimmer * random.standard_normal(count)
    pulses, time = np.zeros(periods.sum() + 1), np.arange(rate // 50) / rate
    pulses[periods.cumsum()] = amplitudes
    ring = np.exp(-8 * hertz * time) * (np.sin(2 * np.pi * 600 * time) + np.sin(2 * np.pi * 1300 * time) / 2)
    samples = soxr.resample(scipy.signal.fftconvolve(pulses, ring), rate, 16_000)[:32_000]
    return samples / 4, *(
        100 * abs(np.diff(values)).mean() / values.mean() for values in (periods, amplitudes)
    )


@pytest.mark.parametrize("hertz", [85, 140, 260])
@pytest.mark.parametrize(("jitter", "shimmer"), [(0, 0), (0.005, 0.08), (0.015, 0.03)])
def test_pitch_jitter_and_shimmer_are_those_that_a_vowel_was_made_with(hertz, jitter, shimmer):
    samples, true_jitter, true_shimmer = vowel(hertz, jitter, shimmer)
    found = measured(samples)
    assert list(found) == list(VOICE_STATISTICS)
    assert found["pitch_mean_hz"] == pytest.approx(hertz, rel=0.01)
    assert found["jitter_percent"] == pytest.approx(true_jitter, rel=0.1, abs=0.05)
    assert found["shimmer_percent"] == pytest.approx(true_shimmer, rel=0.1, abs=0.2)


def test_utterances_add_up_and_pauses_do_not_count():
    time = np.arange(32_000) / 16_000
    low, high = (gain * np.sin(2 * np.pi * hertz * time) for gain, hertz in ((0.1, 150), (0.2, 300)))
    found = measured(np.pad(low, (0, 16_000)), high)
    assert (found["pitch_mean_hz"], found["pitch_sd_hz"]) == pytest.approx((225, 75), abs=1)
    assert found["pitch_sd_semitones"] == pytest.approx(6, abs=0.1)
    assert found["loudness_mean_db"] == pytest.approx(10 * np.log10((0.005 + 0.02) / 2), abs=0.05)
    assert found["loudness_sd_db"] == pytest.approx(3.01, abs=0.05)
    assert found["voiced_percent"] > 97


def test_noise_has_the_textbook_mfcc_and_no_pitch():
    noise = scipy.signal.lfilter([1, -0.9], 1, np.random.default_rng(0).standard_normal(64_000)) / 20
    filters = mel_filter_bank(201, 80, 0, 8_000, 16_000, "slaney", "slaney")
    mel = spectrogram(noise, window_function(400), 400, 160, power=2, mel_filters=filters, log_mel="dB")
    mfcc, found = scipy.fft.dct(mel, axis=0, norm="ortho")[1:14], measured(noise)
    assert [found[f"mfcc{n}_mean"] for n in range(1, 14)] == pytest.approx(mfcc.mean(1), abs=0.5)
    assert [found[f"mfcc{n}_sd"] for n in range(1, 14)] == pytest.approx(mfcc.std(1), abs=0.5)
    assert not {"pitch_mean_hz", "jitter_percent", "shimmer_percent"} & set(found)


def test_silence_has_no_statistics():
    assert measured(np.zeros(6_400)) == {}
