import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tonegraph.core.channels import ChannelMixer, to_mono

VOICE = np.random.default_rng(0).standard_normal(4000).astype(np.float32)


@pytest.mark.parametrize("gains", [(1, 1), (1, 0), (0, 1), (1, -1), (0, 0, 1, 0)])
def test_a_voice_is_neither_halved_nor_cancelled(gains):
    assert np.abs(to_mono(np.outer(VOICE, gains))[200:]) == pytest.approx(np.abs(VOICE[200:]), abs=1e-5)


@given(st.lists(st.integers(0, 2000), max_size=8))
def test_block_size_changes_nothing(cuts):
    frames, mixer = VOICE.reshape(-1, 2), ChannelMixer()
    parts = [mixer.push(part) for part in np.split(frames, sorted(cuts))]
    assert np.concatenate(parts) == pytest.approx(to_mono(frames), abs=1e-6)
