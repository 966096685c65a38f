import importlib.metadata

import numpy as np
import pytest

from tonegraph.core.conditioning import CHUNK, CHUNK_CONTEXT
from tonegraph.models.backends.calls import run, together
from tonegraph.models.backends.devices import open_graph
from tonegraph.models.vad.gate import SpeechGate


def gated(samples, chunks_at_once, device="cpu"):
    gate, found, size = SpeechGate(device), [], chunks_at_once * CHUNK
    for start in range(0, len(samples) - CHUNK_CONTEXT - CHUNK + 1, size):
        found.append((yield from gate.push(samples[start : start + CHUNK_CONTEXT + size])))
    return np.concatenate(found)


def levelled(chunks):
    peak, background = 0, np.inf
    for chunk in chunks:
        rms = np.sqrt(np.mean(np.square(chunk, dtype=float)))
        peak, background = max(peak * 0.99, rms, 0.002), min(background * 1.02 + 1e-6, rms)
        yield chunk * np.float32(0.2 / max(peak, 40 * background))


@pytest.mark.parametrize("device", ["cpu", "cpu:0"])
def test_it_gives_sileros_own_probabilities(speech, device):
    samples = speech + np.random.default_rng(0).standard_normal(len(speech), np.float32) / 300
    file = "silero_vad/data/silero_vad_16k_sequence.onnx"
    silero = open_graph(importlib.metadata.distribution("silero-vad").locate_file(file).read_bytes())
    chunks = np.lib.stride_tricks.sliding_window_view(samples, CHUNK_CONTEXT + CHUNK)[::CHUNK]
    theirs = silero(np.array([*levelled(chunks)]), *np.zeros((2, 1, 1, 128), np.float32))[0]
    assert theirs.min() < 0.05 < 0.95 < theirs.max()
    assert run(gated(samples, 100, device)) == pytest.approx(theirs, abs=1e-4)


@pytest.mark.parametrize("device", ["cpu", "cpu:0"])
def test_streams_in_company_get_what_each_gets_alone(speech, device):
    clips = [speech[start:][:40_000] for start in (0, 50_000, 90_000, 200_000)]
    found = run(together(gated(clip, size, device) for clip, size in zip(clips, (6, 1, 6, 50), strict=True)))
    for clip, probabilities in zip(clips, found, strict=True):
        assert probabilities == pytest.approx(run(gated(clip, 1_000)), abs=1e-4)
