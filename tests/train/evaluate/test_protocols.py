"""Nothing that is fitted may see a fold's test speakers."""

import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tonegraph.train.evaluate.cross_validation import Plan, evaluate_recipe
from tonegraph.train.evaluate.protocols import speaker_groups
from tonegraph.train.recipe import Run, recipe_class
from tonegraph.train.training import Data

RUN = Run(device="cpu")


@pytest.fixture
def spy(monkeypatch):
    """Records the training and test examples of each fit of a recipe."""

    def watch(name):
        kind, folds = recipe_class(name), []
        fit, predict = kind.fit, kind.predict

        def fitting(self, examples, run):
            folds.append({"training": examples, "bundle": fit(self, examples, run)})
            return folds[-1]["bundle"]

        def predicting(self, bundle, examples, run):
            next(fold for fold in reversed(folds) if fold["bundle"].files is bundle.files)["test"] = examples
            return predict(self, bundle, examples, run)

        monkeypatch.setattr(kind, "fit", fitting)
        monkeypatch.setattr(kind, "predict", predicting)
        return folds

    return watch


def speakers(examples):
    return {example.clip.speaker for example in examples}


@given(st.integers(2, 40), st.integers(2, 8))
def test_folds_share_the_speakers_out_evenly(count, folds):
    names = [f"s{number}" for number in range(count)]
    groups = speaker_groups(names * 2, min(folds, count))
    assert sorted(name for group in groups for name in group) == sorted(names)
    assert max(map(len, groups)) - min(map(len, groups)) <= 1


def test_ravdess_has_its_usual_six_folds():
    groups = speaker_groups([f"ravdess/{actor:02}" for actor in range(24, 0, -1)], 6)
    assert groups[2] == {"ravdess/09", "ravdess/10", "ravdess/11", "ravdess/12"}


@pytest.mark.parametrize(
    ("plan", "fits", "scored"),
    [(Plan(), 4, 36), (Plan("speaker-folds", 2), 2, 36), (Plan("split"), 1, 9), (Plan("motif"), 8, 12)],
)
def test_no_protocol_fits_on_a_test_speaker(corpus, small, spy, plan, fits, scored):
    folds = spy("pentari")
    summary = evaluate_recipe(Data(corpus), "pentari", plan, small["pentari"], RUN).summary
    assert (len(folds), summary.clips) == (fits, scored)
    for fold in folds:
        assert not speakers(fold["training"]) & speakers(fold["test"])
        assert len(speakers(fold["training"]) | speakers(fold["test"])) == 4


@pytest.mark.parametrize("recipe", ["pentari", "graph", "egemaps", "resnet", "liu"])
def test_the_test_speakers_audio_and_ratings_change_nothing_that_is_fitted(rows, listing, small, spy, recipe):
    folds, training = spy(recipe), [row | {"split": "train"} for row in rows[:27]]
    settings = small[recipe] | ({"epochs": 1} if "epochs" in small[recipe] else {})
    for test in (rows[27:30], [row | {"arousal": 900} for row in rows[30:]]):
        data = Data(listing(training + [row | {"split": "test"} for row in test]))
        evaluate_recipe(data, recipe, Plan("split"), settings, RUN)
    assert folds[0]["bundle"].hash == folds[1]["bundle"].hash


def test_a_search_is_nested_in_the_training_speakers(corpus, spy, monkeypatch):
    monkeypatch.setattr("tonegraph.train.recipes.papers.pentari._SEARCH_TREES", 1)
    folds = spy("pentari")
    settings = {"search": True, "trees": 5, "group": "vote"}
    summary = evaluate_recipe(Data(corpus), "pentari", Plan("split"), settings, RUN).summary
    inner = [fold for fold in folds if len(speakers(fold["training"])) == 2]
    assert len(inner) == 16 * 3
    assert list(summary.speakers) == ["own/di"]
    assert "own/di" not in {name for fold in folds for name in speakers(fold["training"])}
    assert "own/di" not in {name for fold in inner for name in speakers(fold["test"])}


def test_a_copy_of_a_test_clip_under_another_name_is_not_trained_on(rows, listing, small, spy, tmp_path):
    copy = rows[-1] | {"file": shutil.copy(rows[-1]["file"], tmp_path / "copy.wav"), "speaker": "ann"}
    folds = spy("pentari")
    evaluate_recipe(Data(listing([*rows, copy])), "pentari", Plan("split"), small["pentari"], RUN)
    assert len(folds[0]["training"]) == 27


def test_a_speaker_on_both_sides_of_a_split_is_not_scored(rows, listing, small):
    rows = [row | {"split": "train" if index < 24 else "test"} for index, row in enumerate(rows)]
    summary = evaluate_recipe(Data(listing(rows)), "pentari", Plan("split"), small["pentari"], RUN).summary
    assert (list(summary.speakers), summary.left_out) == (["own/di"], {"speaker heard in training": 3})


@pytest.mark.parametrize("recipe", ["pentari", "graph", "egemaps"])
def test_true_labels_score_high_and_shuffled_labels_at_chance(rows, listing, small, recipe):
    def uar(rows):
        data = Data(listing(rows))
        return evaluate_recipe(data, recipe, Plan("speaker-folds", 2), small[recipe], RUN).summary.uar

    def shuffled(seed):
        labels = np.random.default_rng(seed).permutation([row["emotion"] for row in rows])
        return [row | {"emotion": label} for row, label in zip(rows, labels, strict=True)]

    assert uar(rows) > 80
    # The mean of six shuffles has a standard error of about 3.5.
    assert np.mean([uar(shuffled(seed)) for seed in range(6)]) == pytest.approx(100 / 3, abs=10)
