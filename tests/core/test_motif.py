import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tonegraph.core.errors import TonegraphError
from tonegraph.core.motif import RollingMotif, moments


@given(st.integers(0, 99), st.integers(2, 40))
def test_moments_match_scipy(seed, count):
    rows = np.random.default_rng(seed).exponential([1e-6, 1, 1e6], (count, 3))
    expected = [rows.mean(0), rows.std(0), stats.skew(rows), stats.kurtosis(rows, fisher=False)]
    assert moments(rows) == pytest.approx(np.array(expected), abs=1e-9)


@pytest.mark.parametrize("count", [0, 1, 7, 32])
def test_constant_rows_have_only_a_mean(count):
    result = moments(np.tile([0.1, 0, -3e9], (count, 1)))
    assert result[0] == pytest.approx([0.1, 0, -3e9] if count else [0, 0, 0])
    assert not result[1:].any()


@given(st.integers(0, 30), st.integers(1, 8))
def test_the_rolling_motif_forgets_the_oldest(count, capacity):
    rows, motif = np.random.default_rng(0).random((count, 11)), RollingMotif(capacity)
    for row in rows:
        motif.add(row)
    assert motif.count == count
    assert motif.moments() == pytest.approx(moments(rows[-capacity:]), abs=1e-9)


def test_refusals():
    with pytest.raises(TonegraphError):
        moments([1, 2, 3])
    with pytest.raises(TonegraphError):
        RollingMotif(0)
