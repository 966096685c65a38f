import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from tonegraph.core.errors import TonegraphError
from tonegraph.models.forest import LAYOUT, Forest
from tonegraph.train.fit.export_forest import forest_arrays

ROWS = np.random.default_rng(0).normal(size=(200, 5))
CLASSES = (ROWS[:, 0] > 0).astype(int) + (ROWS[:, 1] * ROWS[:, 2] > 0.2)


@pytest.fixture(scope="module")
def arrays():
    return forest_arrays(RandomForestClassifier(3, max_depth=3, random_state=0).fit(ROWS, CLASSES))


@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(20, random_state=0),
        RandomForestClassifier(20, min_samples_leaf=5, class_weight="balanced", random_state=0),
        RandomForestClassifier(5, min_samples_leaf=500, random_state=0),
        ExtraTreesClassifier(20, random_state=0),
    ],
)
def test_probabilities_equal_scikit_learns_even_at_the_thresholds(model):
    forest = Forest(forest_arrays(model.fit(ROWS, CLASSES)))
    thresholds = np.concatenate([tree.tree_.threshold for tree in model.estimators_])
    rows = np.concatenate([ROWS + 0.1, np.tile(thresholds[:, None], 5)])
    assert (forest.n_features, forest.n_classes) == (5, 3)
    np.testing.assert_allclose(forest.predict(rows), model.predict_proba(rows), atol=1e-6)
    assert np.array_equal(forest.predict(rows[0]), forest.predict(rows)[0])


def test_the_wrong_number_of_features_is_refused(arrays):
    with pytest.raises(TonegraphError, match="takes 5 features"):
        Forest(arrays).predict(np.zeros((2, 4)))


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("children", 0, "form trees"),
        ("children", 2, "form trees"),
        ("children", 10_000, "nowhere"),
        ("roots", -(2**31), "nowhere"),
        ("features", 5, "does not exist"),
        ("leaves", np.nan, "probabilities"),
        ("n_features", 0, "empty"),
    ],
)
def test_damage_is_named(arrays, name, value, cause):
    changed = arrays[name].copy()
    changed.flat[0] = value
    with pytest.raises(TonegraphError, match=cause):
        Forest({**arrays, name: changed})


@pytest.mark.parametrize("name", LAYOUT)
def test_missing_empty_and_mistyped_arrays_are_refused(arrays, name):
    others = {key: value for key, value in arrays.items() if key != name}
    for wrong in (
        {},
        {name: arrays[name][:0]},
        {name: arrays[name].astype(float)},
        {name: arrays[name][None]},
    ):
        with pytest.raises(TonegraphError):
            Forest(others | wrong)


@settings(max_examples=200)
@given(name=st.sampled_from(list(LAYOUT)), place=st.integers(0, 99), value=st.integers(-30, 30))
def test_any_forest_that_loads_gives_probabilities(arrays, name, place, value):
    changed = arrays[name].copy()
    changed.flat[place % changed.size] = np.array(value).astype(changed.dtype)
    try:
        forest = Forest({**arrays, name: changed})
    except TonegraphError:
        return
    assert forest.predict(np.resize(ROWS, (20, forest.n_features))).sum(axis=1) == pytest.approx(1, abs=1e-3)
