import numpy as np
import pytest

from tonegraph.models.fusion.version1_baseline import Baseline

MEANS = np.array([[0, 0, 0], [3, 0, 0], [-2, 1, 0]], np.float32)
VOICE = np.array([0, 0, 2], np.float32)


def after(moods):
    baseline = Baseline(MEANS, MEANS[0])
    for mood in moods:
        baseline.observe(MEANS[mood] + VOICE, np.eye(3)[mood], 12)
    return baseline


def test_a_voice_that_has_varied_is_subtracted():
    assert after([0, 1, 2] * 30).offset == pytest.approx(VOICE, abs=0.2)


@pytest.mark.parametrize("mood", range(3))
def test_a_mood_that_never_changes_is_not_subtracted(mood):
    assert after([mood] * 90).offset[:2] == pytest.approx([0, 0], abs=1e-4)


def test_trust_grows_from_nothing():
    assert 0 == after([]).trust < after([0]).trust < after([0] * 9).trust < 1


def test_calibration_replaces_what_was_guessed_and_then_stays():
    baseline = after([1] * 5)
    for _ in range(20):
        baseline.calibrate(MEANS[0] - VOICE, 12)
    for _ in range(50):
        baseline.observe(MEANS[1] * 9, np.eye(3)[0], 12)
    assert baseline.offset == pytest.approx(-VOICE, abs=0.2)
