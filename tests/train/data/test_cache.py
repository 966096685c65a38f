import shutil

import numpy as np
import pytest

from tonegraph.core.errors import TonegraphError
from tonegraph.train.data.clip import Clip
from tonegraph.train.data.extraction import extract_all
from tonegraph.train.recipe import Run, recipe_class
from tonegraph.train.training import make_recipe

Pentari = recipe_class("pentari")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TONEGRAPH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def computed(monkeypatch):
    """Extracts one clip, and tells whether that took any work."""
    calls, extract = [], Pentari.extract
    monkeypatch.setattr(Pentari, "extract", lambda *given: calls.append(given) or extract(*given))

    def run(path, end=None, **settings):
        calls.clear()
        examples, _ = extract_all(make_recipe(Pentari, settings, []), [Clip(path, "x", end=end)], Run())
        assert examples[0].features["rows"].shape == (1, 11)
        return bool(calls)

    return run


def test_features_are_kept_by_content_and_settings(rows, computed, tmp_path):
    file = shutil.copy(rows[0]["file"], tmp_path / "renamed.wav")
    assert computed(rows[0]["file"])
    assert not computed(file)
    assert not computed(file, trees=7, without="correlation")
    assert computed(file, detector="sobel")
    assert computed(file, end=0.5)
    shutil.copy(rows[1]["file"], file)
    assert computed(file)


def test_a_damaged_entry_is_computed_again(rows, computed, cache):
    computed(rows[0]["file"])
    (entry,) = cache.rglob("*.safetensors")
    entry.write_bytes(entry.read_bytes()[:-5])
    assert computed(rows[0]["file"])
    assert not computed(rows[0]["file"])


def test_a_cache_that_cannot_be_written_names_the_remedy(rows, computed, cache):
    cache.touch()
    with pytest.raises(TonegraphError, match="set TONEGRAPH_CACHE"):
        computed(rows[0]["file"])


def test_workers_give_the_same_features_in_the_same_order(rows, cache, tmp_path):
    (tmp_path / "bad.wav").write_text("not audio")
    clips = [Clip(path, "x") for path in (rows[0]["file"], tmp_path / "bad.wav", rows[5]["file"])]
    recipe, bars = make_recipe(Pentari, {}, []), []
    run = Run(jobs=2, track=lambda items, *bar: bars.append(bar) or items)
    shared, (problem,) = extract_all(recipe, clips, run)
    shutil.rmtree(cache)
    alone, _ = extract_all(recipe, clips, Run())
    assert "bad.wav" in problem
    assert bars == [("Extracting features", 3)]
    np.testing.assert_array_equal([e.features["rows"] for e in shared], [e.features["rows"] for e in alone])
