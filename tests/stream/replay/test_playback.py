import threading

import pytest

from tonegraph.stream.replay import playback as module
from tonegraph.stream.replay.playback import Playback


class Clock:
    """Time that passes only by sleeping, and presses keys when it is due."""

    def __init__(self):
        self.now, self.keys = 0.0, []

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += max(seconds, 1e-6)
        while self.keys and self.keys[0][0] <= self.now:
            self.keys.pop(0)[1]()


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(module, "time", Clock())
    return module.time


@pytest.fixture
def playback(clock):
    return Playback(threading.Event())


def sent_at(playback, clock, times):
    return pytest.approx([playback.wait_until(time_s) or clock.now for time_s in times], abs=0.1)


def test_a_pause_delays_all_that_follows(playback, clock):
    clock.keys = [(1.5, playback.toggle_pause), (11.5, playback.toggle_pause)]
    assert sent_at(playback, clock, [50, 51, 52, 53]) == [0, 1, 12, 13]


def test_a_seek_forward_rushes_to_there(playback, clock):
    clock.keys = [(0.5, lambda: playback.seek(10))]
    assert sent_at(playback, clock, [0, 1, 5, 10, 11, 12]) == [0, 0.5, 0.5, 0.5, 1, 2]


def test_a_seek_back_holds_new_events_and_stops_at_the_start(playback, clock):
    behind = []
    clock.keys = [(3.5, lambda: playback.seek(-60)), (4.5, lambda: behind.append(playback.behind_s))]
    assert sent_at(playback, clock, [0, 3, 4, 5]) == [0, 3, 7.5, 8.5]
    assert behind == pytest.approx([2], abs=0.1) and playback.behind_s == 0


def test_neither_a_stall_nor_the_next_file_is_rushed(playback, clock):
    assert sent_at(playback, clock, [0, 1]) == [0, 1]
    clock.now = 30
    assert sent_at(playback, clock, [2, 3]) == [30, 31]
    playback.next_input()
    assert sent_at(playback, clock, [0, 1]) == [31, 32]
