import csv

import numpy as np
import pytest
import torch
from huggingface_hub import try_to_load_from_cache

from tonegraph.core.timing import HOP
from tonegraph.models.bundle.format import Bundle
from tonegraph.models.interface import stranger
from tonegraph.models.papers.liu import deep_spectrum
from tonegraph.models.papers.liu.features import SourceStream, feature_widths, window_features
from tonegraph.models.papers.liu.model import LiuModel
from tonegraph.models.papers.liu.network import LiuNetwork
from tonegraph.models.papers.liu.settings import FEATURE_SETS, Design, sources_of
from tonegraph.train.recipe import Run
from tonegraph.train.recipes.papers.liu import Liu
from tonegraph.train.training import Data, make_recipe, train

CPU = torch.device("cpu")


def test_the_defaults_are_the_papers():
    settings = Liu.Settings()
    branch = LiuNetwork(settings, 3).branches[0]
    assert list(feature_widths(settings).values()) == [46, 78, 100, 100, 4096]
    assert (branch.first.hidden_size, branch.second.hidden_size) == (64, 32)
    assert (settings.epochs, settings.learning_rate, settings.dropout) == (50, 0.005, 0.1)


def test_features_cover_the_4_s_that_end_at_each_step():
    random = np.random.default_rng(0)
    frames, words = random.normal(size=(600, 39)), random.normal(size=(5, 39))
    codebooks = {"boaw_mfcc.words": words, "boaw_mfcc.gain": np.ones(39)}
    moments, bags = window_features(Design(("mfcc", "boaw_mfcc"), words=5), {"mfcc": frames}, codebooks)
    for step, window in ((0, frames[:10]), (54, frames[150:550])):
        nearest = np.linalg.norm(window[:, None] - words, axis=2).argmin(1)
        assert moments[step] == pytest.approx([*window.mean(0), *window.std(0)], abs=1e-5)
        assert bags[step] == pytest.approx(np.log10(1 + np.bincount(nearest, minlength=5)))


def test_sewa_is_learnt_and_scored_every_100_ms(research, sewa, tmp_path):
    outputs = ("--predictions", tmp_path / "p.csv", "--plots", tmp_path / "plots", "--json")
    options = ("--protocol", "split", "--set", "epochs=20", "--targets", "arousal,valence")
    figures = research("evaluate", sewa, *options, *outputs, recipe="liu").json
    assert list(figures["speakers"]) == ["sewa/devel_de_01", "sewa/devel_hu_01"]
    assert list(figures["ccc"]) == ["arousal", "valence"]
    assert min(figures["ccc"].values()) > 0.5
    with (tmp_path / "p.csv").open(encoding="utf-8-sig") as file:
        assert len(list(csv.DictReader(file))) == 2 * 120
    assert (tmp_path / "plots" / "tsne.png").exists()


def test_ratings_come_back_on_their_own_scale(research, corpus, tmp_path):
    options = ("--protocol", "split", "--set", "epochs=15", "--predictions", tmp_path / "p.csv")
    assert research("evaluate", corpus, "--json", *options, recipe="liu").json["ccc"]["arousal"] > 0.8
    with (tmp_path / "p.csv").open(encoding="utf-8-sig") as file:
        assert all(2.5 <= float(row["predicted_arousal"]) <= 7 for row in csv.DictReader(file))


def test_the_ablations_are_different_networks_and_every_weight_learns():
    shapes = {}
    for name, changes in Liu.ablations.items():
        settings = make_recipe(Liu, changes, []).settings
        network = LiuNetwork(settings, 3)
        vertices, _ = network.over_time([torch.randn(1, 4, w) for w in feature_widths(settings).values()])
        network(vertices[0]).square().sum().backward()
        assert all(weight.grad is not None and weight.grad.any() for weight in network.parameters()), name
        shapes[name] = (settings.only, *((key, value.shape) for key, value in network.state_dict().items()))
    assert len(set(shapes.values())) == len(shapes) == len(FEATURE_SETS) + 8


def test_ablations_run_for_the_feature_sets_in_use(research, corpus):
    options = ("--protocol", "split", "--set", "epochs=1", "--ablations", "--json")
    figures = research("evaluate", corpus, *options, recipe="liu").json
    assert len(figures["ablations"]) == 2 + 8
    assert figures["ablations"]["full"]["ccc"] == figures["ccc"]


def test_all_five_feature_sets_stream_as_they_train(narrow_vgg, rows, listing, tone, tmp_path, monkeypatch):
    monkeypatch.setenv("TONEGRAPH_CACHE", str(tmp_path / "cache"))
    settings = {"epochs": 1, "image_size": 32, "deep_spectrum_every": 3}
    train(Data(listing(rows[::9] + rows[8:9])), "liu", tmp_path / "m", settings, Run(device="cpu"))
    model, samples = (
        LiuModel(Bundle.load(tmp_path / "m"), "cpu"),
        tone(np.geomspace(100, 300, 24 * HOP), 1, 4.8),
    )
    whole = model.predict(SourceStream(model.design, sources_of(FEATURE_SETS), CPU).push(samples))
    utterance, speaker = model.new_utterance(), stranger(model)
    streamed = [utterance.predict(hop, None, speaker).dimensions for hop in samples.reshape(-1, HOP)]
    assert np.ptp(whole) > 0.01
    np.testing.assert_allclose(streamed, whole[1::2], atol=1e-3)


def test_the_published_vgg_16_tells_sounds_apart(tone):
    found = try_to_load_from_cache(
        deep_spectrum.REPOSITORY, "model.safetensors", revision=deep_spectrum.REVISION
    )
    if not isinstance(found, str):
        pytest.skip("VGG-16 has not been downloaded")
    low, again, high = deep_spectrum.deep_spectrum(
        [tone(100, 1), tone(100, 1, seed=1), tone(400, 1)], 64, CPU
    )
    assert low.shape == (4096,)
    assert np.linalg.norm(low - again) < np.linalg.norm(low - high) / 1.5
