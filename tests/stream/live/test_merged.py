"""Two sound cards on a simulated clock."""

from types import SimpleNamespace

import numpy as np
import pytest

from tonegraph.stream.live.capture_buffer import Capture
from tonegraph.stream.live.merged import MergedMicrophones


def merge(cards, seconds, silent=lambda name, now: False):
    """Each card is (nominal rate, true speed, start). All hear a click at each whole second."""
    microphones = {
        name: SimpleNamespace(capture=Capture(name, rate, 1), arrived=None)
        for name, (rate, _, _) in cards.items()
    }
    merged = MergedMicrophones(microphones).capture
    arrivals = [
        (start + block * 0.1 / speed, name)
        for name, (_, speed, start) in cards.items()
        for block in range(1, 10 * seconds)
    ]
    parts, lost = [], 0.0
    for now, name in sorted(arrivals):
        if silent(name, now):
            continue
        rate, speed, _ = cards[name]
        times = now - np.arange(rate // 10)[::-1] / rate / speed
        microphones[name].capture.write((times % 1 < 0.002)[:, None].astype(np.float32), 100 + now)
        lost_s, frames = merged.read(100 + now)
        parts.append(np.zeros((round(lost_s * 16_000), 2)) if frames is None else frames)
        lost += lost_s
    clicks = [
        np.flatnonzero(np.diff(column > 0.5, prepend=False))[::2] / 16_000
        for column in np.concatenate(parts).T
    ]
    return clicks, lost


def test_cards_that_start_apart_and_drift_stay_lined_up():
    (first, second), lost = merge({"a": (48_000, 1.001, 0.31), "b": (44_100, 0.999, 0.57)}, 90)
    assert (len(first), len(second), lost) == (pytest.approx(89, abs=1), pytest.approx(89, abs=1), 0)
    assert second[:85] == pytest.approx(first[:85], abs=0.061)


def test_a_stalled_card_does_not_hold_up_the_other():
    cards = {"a": (16_000, 1, 0.31), "b": (8_000, 1, 0.33)}
    (first, second), lost = merge(cards, 10, lambda name, now: name == "b" and now > 3.5)
    assert (len(first), len(second), lost) == (9, 3, 0)


def test_a_pause_of_both_is_lost_time():
    cards = {"a": (16_000, 1, 0.31), "b": (8_000, 1, 0.33)}
    (first, second), lost = merge(cards, 10, lambda name, now: 3.5 < now < 6.2)
    assert lost == pytest.approx(3.1, abs=0.3)
    assert first - first[0] == pytest.approx([0, 1, 2, 6, 7, 8, 9], abs=0.01)
    assert second == pytest.approx(first, abs=0.01)
