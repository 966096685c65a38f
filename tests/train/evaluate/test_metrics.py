import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, recall_score

from tonegraph.train.data.clip import Clip
from tonegraph.train.evaluate import metrics
from tonegraph.train.evaluate.results import summarise
from tonegraph.train.evaluate.scoring import Score
from tonegraph.train.fit.losses import ccc_loss


def lins_ccc(x, y):
    return 2 * np.cov(x, y, bias=True)[0, 1] / (np.var(x) + np.var(y) + (np.mean(x) - np.mean(y)) ** 2)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(-1, 3)), min_size=1))
def test_uar_and_f1_match_scikit_learn(pairs):
    truth, said = np.array(pairs).T
    confusion, present = metrics.confusion_matrix(truth, said, 4), np.unique(truth)
    for ours, theirs in ((metrics.uar, recall_score), (metrics.macro_f1, f1_score)):
        expected = theirs(truth, said, labels=present, average="macro", zero_division=0)
        assert ours(confusion) == pytest.approx(100 * expected)


@given(st.integers(0, 99))
def test_the_score_and_the_loss_are_lins_concordance(seed):
    x, noise = np.random.default_rng(seed).normal(size=(2, 30))
    y = x / 2 + noise + 1
    assert metrics.concordance(metrics.concordance_sums(x, y)) == pytest.approx(lins_ccc(x, y))
    with_unrated = torch.tensor([*x, np.nan])[:, None]
    assert ccc_loss(torch.tensor([*y, 99])[:, None], with_unrated).item() == pytest.approx(1 - lins_ccc(x, y))


def test_ccc_is_taken_over_all_recordings_joined(tmp_path):
    truths, saids = [[0.0, 0.1, 0.2], [0.8, 0.9, 1.0]], [[0.2, 0.1, 0.0], [1.0, 0.9, 0.8]]
    scores = {
        Clip(tmp_path, str(truth), targets={"a": 0}, traces={"a": np.array(truth)}): Score(
            dimensions={"a": 0}, traces={"a": said}
        )
        for truth, said in zip(truths, saids, strict=True)
    }
    summary = summarise(scores, [])
    assert summary.ccc["a"] == pytest.approx(lins_ccc(np.ravel(truths), np.ravel(saids)), abs=1e-4)
    assert [speaker.ccc["a"] for speaker in summary.speakers.values()] == [-1, -1]


def test_the_interval_is_over_speakers_and_no_verdict_is_wrong(tmp_path):
    scores = {
        Clip(tmp_path, speaker, label): Score({label: 1.0} if speaker == "heard" else {})
        for speaker in ("heard", "silent")
        for label in "ab" * 200
    }
    summary = summarise(scores, ["a", "b"])
    assert (summary.uar, summary.uar_interval) == (50, (0, 100))
    assert summary.confusion == [[200, 0, 200], [0, 200, 200]]


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    confidence, correct = np.array([0.9, 0.9, 0.5, 0.5]), np.array([1, 0, 1, 0])
    assert metrics.calibration_error(confidence, correct) == pytest.approx(0.2)
