import numpy as np
import pytest
import soxr

from tonegraph.core import moments, signal_measures
from tonegraph.models.bundle.format import Bundle
from tonegraph.models.forest import Forest
from tonegraph.models.papers.pentari.model import GraphClassifiers
from tonegraph.train.data.clip import Clip
from tonegraph.train.recipe import Run
from tonegraph.train.recipes.papers.pentari import Pentari
from tonegraph.train.training import Data, make_recipe, train


def features(path, speaker="own/x", **settings):
    clip = Clip(path, speaker)
    return make_recipe(Pentari, settings, [clip]).extract(clip, "cpu")["rows"]


@pytest.mark.parametrize(
    ("corpus_name", "rate", "structural", "statistical"),
    [
        ("emodb", 48_000, (200, 50), (10_000, 2_000)),
        ("aesdd", 44_100, (200, 100), (8_000, 6_000)),
        ("demos", 44_100, (100, 50), (8_000, 6_000)),
    ],
)
def test_pentari_takes_the_papers_windows_for_each_corpus(rows, corpus_name, rate, structural, statistical):
    signal = soxr.resample(Clip(rows[0]["file"], "x").audio(), 16_000, rate)
    expected = signal_measures(signal, structural, statistical)
    assert expected.all()
    np.testing.assert_array_equal(features(rows[0]["file"], f"{corpus_name}/1"), [expected])


def test_pentari_has_forests_of_11_measures_and_of_their_44_moments(trained):
    bundle, table = Bundle.load(trained("pentari")), np.random.default_rng(0).random((5, 11))
    by_motif = Forest(bundle.arrays("motif.safetensors"))
    assert (Forest(bundle.arrays("utterance.safetensors")).n_features, by_motif.n_features) == (11, 44)
    assert GraphClassifiers(bundle).of_group(table) == pytest.approx(by_motif.predict(moments(table).ravel()))


def test_a_searched_bundle_is_the_one_that_its_windows_give(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("tonegraph.train.recipes.papers.pentari._SEARCH_TREES", 1)
    settings = {"trees": 5, "group": "vote"}
    searched = train(Data(corpus), "pentari", tmp_path / "a", settings | {"search": "yes"}, Run()).bundle
    windows = {key: value for key, value in searched.manifest.settings.items() if key.startswith("st")}
    assert len(windows) == 4
    assert train(Data(corpus), "pentari", tmp_path / "b", settings | windows, Run()).bundle == searched


def test_a_corpus_in_the_layout_of_demos_is_scored(research, rows, tmp_path):
    codes, people = {"angry": "rab", "sad": "tri", "calm": "neu"}, {"ann": "f_01", "bo": "m_02", "cy": "m_03"}
    for number, row in enumerate(rows[:27]):
        name = f"{people[row['speaker']]}_{codes[row['emotion']]}{number:02}a.wav"
        path = tmp_path / (f"NEU/{name}" if row["emotion"] == "calm" else f"DEMOS/NP_{name}")
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(row["file"].read_bytes())
    figures = research("evaluate", tmp_path, "--protocol", "motif", "--json", recipe="pentari").json
    assert (figures["clips"], figures["labels"]) == (9, ["angry", "neutral", "sad"])
    assert figures["settings"]["structural_window"] == 100


@pytest.mark.parametrize("recipe", ["graph", "egemaps"])
@pytest.mark.parametrize("labels", ["angry,sad", ""])
def test_every_ablation_learns_two_labels_or_three(research, corpus, recipe, labels):
    options = ("--protocol", "split", "--ablations", "--labels", labels, "--set", "trees=10", "--json")
    ablations = research("evaluate", corpus, *options, recipe=recipe).json["ablations"]
    assert len(ablations) > 1
    assert min(part["uar"] for part in ablations.values()) > 60
