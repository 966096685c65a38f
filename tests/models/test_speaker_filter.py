import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tonegraph.models.bundle.settings import FilterSettings
from tonegraph.models.fusion.speaker_filter import FilterPrior, SpeakerFilter
from tonegraph.models.interface import Verdict

CALM, SAD, ANGRY = range(3)
# Voices differ along the first axis about as much as sadness moves them. Anger lies far beyond that.
MEANS = np.array([[0, 0], [6, 0], [0, 14]])
PRIOR = FilterPrior(FilterSettings(CALM), MEANS, np.array([5.0, 1.0]))
QUIET = np.array([4.0, 0.0])


def said(point):
    return Verdict(None, 12, np.asarray(point, float))


def after(points, learns=True):
    speaker = SpeakerFilter(PRIOR, learns=learns)
    for point in points:
        speaker.learn(said(point))
    return speaker


def probabilities(speaker, point):
    return np.exp(speaker.log_probabilities(np.array([point], float), np.array([12])))[0]


def test_a_quiet_voice_becomes_calm_and_its_sadness_is_still_heard():
    speaker = after([QUIET] * 6)
    assert probabilities(speaker, QUIET)[CALM] > probabilities(after([]), QUIET)[CALM] + 0.1
    assert probabilities(speaker, QUIET).argmax() == CALM
    assert probabilities(speaker, QUIET + MEANS[SAD]).argmax() == SAD


def test_anger_from_the_first_word_is_not_taken_for_the_usual_voice():
    assert probabilities(after([MEANS[ANGRY]] * 50), MEANS[ANGRY])[ANGRY] > 0.95


def test_one_wild_utterance_hardly_moves_the_usual_voice():
    assert after([QUIET] * 6 + [(-60, -60)]).offset == pytest.approx(after([QUIET] * 6).offset, abs=0.5)


def test_calm_speech_gives_a_head_start_even_where_nothing_else_is_learned():
    speaker = after([QUIET] * 5, learns=False)
    assert (speaker.baseline, speaker.settled, speaker.distance) == ("none", 0, None)
    for _ in range(4):
        speaker.learn_calm(said(QUIET))
    assert speaker.baseline == "calibrated" and speaker.settled > 0.5
    assert speaker.offset == pytest.approx(QUIET, abs=0.8)


def test_the_distance_is_that_of_recent_speech_from_the_usual_voice():
    calm = [QUIET] * 8
    assert after(calm).distance < 1 < 4 < after(calm + [QUIET + MEANS[ANGRY]] * 3).distance


def test_hindsight_knows_the_voice_at_its_first_utterance():
    speaker = after([])
    speaker.learn_in_hindsight([said(QUIET)] * 8)
    assert probabilities(speaker, QUIET)[CALM] > probabilities(after([]), QUIET)[CALM] + 0.1


@given(arrays(float, st.tuples(st.integers(1, 12), st.just(2)), elements=st.floats(-1e4, 1e4)))
def test_any_points_give_probabilities_and_asking_changes_nothing(points):
    speaker = after(points)
    found = probabilities(speaker, points[0])
    assert found.sum() == pytest.approx(1) and 0 <= speaker.settled <= 1
    assert (probabilities(speaker, points[0]) == found).all()
