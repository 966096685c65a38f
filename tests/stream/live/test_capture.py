import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tonegraph.stream.live.capture_buffer import MAX_LAG_S, Capture

RATE, BLOCK = 1_000, 100


class Recorder:
    """Feeds a capture blocks whose samples are their own true positions, and checks what comes out."""

    def __init__(self, slowness=0.0):
        self.capture = Capture("mic", RATE, 1)
        self.slowness = slowness
        self.position = 0
        self.now = 0.0
        self.time = self.lost_s = 0.0
        self.runs = [[]]

    def record(self, seconds, delay=0.0, reading=True, overflowed=False):
        for number in range(round(seconds * RATE / BLOCK)):
            block = np.arange(self.position, self.position + BLOCK)[:, None]
            self.position += BLOCK
            due = self.position / RATE * (1 + self.slowness)
            self.now = max(self.now, due + (delay if number == 0 else 0))
            self.capture.write(block, self.now, overflowed and number == 0)
            while reading and self.read():
                pass

    def lose(self, seconds):
        self.position += round(seconds * RATE)

    def read(self):
        lost_s, frames = self.capture.read(self.now)
        self.time += lost_s
        self.lost_s += lost_s
        if lost_s:
            self.runs.append([])
        elif frames is not None:
            self.runs[-1] += frames[:, 0].tolist()
            self.time += len(frames) / RATE
            assert self.now - frames[0, 0] / RATE * (1 + self.slowness) <= MAX_LAG_S + 0.01
        return lost_s or frames is not None

    def check(self):
        """Nothing is joined across a loss, and the timeline is true."""
        assert all(np.all(np.diff(run) == 1) for run in self.runs)
        assert self.time == pytest.approx(self.position / RATE, abs=0.01)


def test_audio_that_is_held_up_briefly_is_all_heard():
    recorder = Recorder()
    recorder.record(1)
    recorder.record(2, delay=0.7)
    recorder.check()
    assert recorder.lost_s == 0


def test_audio_lost_with_no_flag_is_a_gap():
    recorder = Recorder()
    recorder.record(1)
    recorder.lose(0.5)
    recorder.record(2)
    recorder.check()
    assert len(recorder.runs) == 2
    assert 0.5 <= recorder.lost_s <= 1


def test_a_small_loss_with_the_overflow_flag_is_a_gap():
    recorder = Recorder()
    recorder.record(1, overflowed=True)
    assert recorder.lost_s == 0
    recorder.lose(0.03)
    recorder.record(2, overflowed=True)
    recorder.check()
    assert len(recorder.runs) == 2


def test_a_reader_that_is_lapped_drops_the_old_audio():
    recorder = Recorder()
    recorder.record(1)
    recorder.record(10, reading=False)
    recorder.record(1)
    recorder.check()
    assert recorder.lost_s == pytest.approx(10, abs=0.1)


@pytest.mark.parametrize("slowness", [-0.001, 0.001])
def test_a_drifting_sound_card_causes_no_gap_and_no_clock_error(slowness):
    recorder = Recorder(slowness)
    recorder.record(600)
    assert recorder.lost_s == 0
    assert recorder.capture.read_until == pytest.approx(recorder.now, abs=0.001)


def test_the_callbacks_array_is_copied():
    capture, block = Capture("mic", RATE, 1), np.ones((BLOCK, 1))
    capture.write(block, 0.0)
    block[:] = 0
    assert capture.read(0.0)[1].all()


@given(
    st.lists(
        st.tuples(st.sampled_from([0, 0.3, 2, 60]), st.floats(0, 3), st.floats(0, 3), st.booleans()),
        max_size=6,
    )
)
def test_any_mix_of_losses_delays_and_slow_reading_keeps_time_true(troubles):
    recorder = Recorder()
    recorder.record(0.2)
    for loss, delay, seconds, reading in troubles:
        recorder.lose(loss)
        recorder.record(delay + seconds + 0.2, delay, reading)
    recorder.record(1)
    recorder.check()
