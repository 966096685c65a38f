import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tonegraph.core.ring import RingBuffer


@given(st.integers(1, 40), st.lists(st.tuples(st.integers(0, 60), st.integers(0, 60)), max_size=30))
def test_every_frame_is_read_in_order_or_counted_as_lost(capacity, steps):
    ring, written, accounted = RingBuffer(capacity), 0, 0
    for write, read in steps:
        ring.write(np.arange(written, written + write, dtype=np.float32)[:, None])
        written += write
        frames, lost = ring.read(read)
        assert lost == max(written - capacity - accounted, 0)
        accounted += lost
        assert frames[:, 0].tolist() == list(range(accounted, min(accounted + read, written)))
        accounted += len(frames)
        assert ring.written == written


def test_the_callers_array_may_be_reused():
    ring, block = RingBuffer(8, 2), np.ones((4, 2), np.float32)
    ring.write(block)
    block[:] = 0
    assert ring.read()[0].sum() == 8
