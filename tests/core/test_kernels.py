import gc

import numpy as np
import pytest

from tonegraph.core.kernels import kernel, zeros


@kernel()
def _allocate(size):
    arrays = zeros(size, np.bool_), zeros((np.uint32(size), 3), np.int32), zeros((2, size, 5), np.float64)
    if size:
        arrays[2][1, size - 1, 3] = 7
    return arrays


@pytest.mark.parametrize("size", [0, 1, 1_000])
def test_zeros_in_a_kernel_are_numpys_and_compiling_leaves_the_collector_as_it_was(size):
    usual = gc.get_threshold()
    expected = np.zeros(size, bool), np.zeros((size, 3), np.int32), np.zeros((2, size, 5))
    expected[2][1, -1:, 3] = 7
    for found, wanted in zip(_allocate(size), expected, strict=True):
        np.testing.assert_array_equal(found, wanted, strict=True)
        assert found.flags.c_contiguous and found.flags.writeable
    assert gc.get_threshold() == usual
