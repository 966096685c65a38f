import json
from pathlib import Path

import msgspec
import numpy as np
import pytest

from tonegraph.core.errors import TonegraphError
from tonegraph.core.timing import HOP, RATE
from tonegraph.models.backends.calls import run
from tonegraph.models.bundle.format import Bundle, pack
from tonegraph.models.runtime import load_model
from tonegraph.stream import Monitor
from tonegraph.stream.options import StreamOptions
from tonegraph.stream.pipeline.hop_features import FeatureExtractor
from tonegraph.stream.pipeline.segmentation import cut_hops, find_speech
from tonegraph.stream.pipeline.utterance import conclude_whole
from tonegraph.stream.replay.decoder import read_audio
from tonegraph.train.data.clip import Clip
from tonegraph.train.evaluate.scoring import score_clip
from tonegraph.train.recipe import Example, Run, recipe_class

RECIPES = ["pentari", "graph", "egemaps", "resnet", "liu"]
# Written by the first release. Never regenerate them: later releases must give the same outputs.
VERSION_1 = Path(__file__).parents[1] / "fixtures" / "paper-bundles-v1"


def streamed(bundle, samples):
    features = run(FeatureExtractor(None).push(cut_hops(samples)))
    prediction = run(conclude_whole(load_model(bundle, "cpu"), features)).verdict.prediction
    return [*prediction.probabilities, *prediction.dimensions]


def evaluated(bundle, clip):
    kind = recipe_class(bundle.manifest.recipe)
    recipe = kind(msgspec.convert(bundle.manifest.settings, kind.Settings))
    (scored,) = recipe.predict(bundle, [Example(clip, recipe.extract(clip, "cpu"))], Run(device="cpu"))
    return [*scored.probabilities, *np.atleast_2d(scored.dimensions).mean(0)]


def refused(bundle, files=None, **changes):
    """The checksums are right, as an attacker's would be."""
    altered = Bundle.build(msgspec.structs.replace(bundle.manifest, **changes), bundle.files | (files or {}))
    with pytest.raises(TonegraphError, match=r"damaged|train it again"):
        Monitor(altered, device="cpu")


@pytest.mark.parametrize("recipe", RECIPES)
def test_replay_runs_the_bundle(research, trained, demo_clip, save_wav, tmp_path, recipe):
    speech = save_wav(tmp_path / "speech.wav", read_audio(demo_clip, end_s=3))
    outcome = research("replay", speech, "--model", trained(recipe), "--json")
    events = [json.loads(line) for line in outcome.out.splitlines()]
    estimates = [event for event in events if event["type"] in ("update", "utterance")]
    assert outcome.status == 0
    assert {event["type"] for event in events} == {"status", "update", "utterance", "motif"}
    for event in estimates:
        if recipe == "liu":
            assert (event["emotion"], event["probabilities"]) == (None, {})
            assert list(event["dimensions"]) == ["arousal"]
            assert -1 <= event["dimensions"]["arousal"] <= 1
        else:
            assert (list(event["probabilities"]), event["dimensions"]) == (["angry", "calm", "sad"], {})
            assert sum(event["probabilities"].values()) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("recipe", ["pentari", "egemaps", "resnet", "liu"])
def test_a_stream_of_the_whole_clip_gives_what_evaluation_scores(trained, rows, recipe):
    bundle, clip = Bundle.load(trained(recipe)), Clip(rows[4]["file"], "x")
    assert streamed(bundle, clip.audio()) == pytest.approx(evaluated(bundle, clip), abs=2e-3)


def test_the_monitor_gives_what_evaluation_scores_for_the_graph_recipe(trained, demo_clip):
    first_sentence = Clip(demo_clip, "x", end=find_speech(read_audio(demo_clip))[0].piece.end / RATE + 0.5)
    bundle = Bundle.load(trained("graph"))
    score = score_clip(Monitor(bundle), first_sentence, StreamOptions(speakers=1))
    assert score.utterances == 1
    assert list(score.probabilities.values()) == pytest.approx(evaluated(bundle, first_sentence), abs=1e-4)


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("level", [0.0, 1.0])
def test_flat_audio_gives_finite_outputs(trained, recipe, level):
    assert np.isfinite(streamed(Bundle.load(trained(recipe)), np.full(2 * HOP, level, np.float32))).all()


@pytest.mark.parametrize("recipe", ["pentari", "graph", "resnet", "liu"])
def test_bundles_of_version_1_still_give_their_outputs(tone, recipe):
    expected = json.loads((VERSION_1 / "outputs.json").read_text())[recipe]
    assert streamed(Bundle.load(VERSION_1 / recipe), tone(210, 0.9)) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_manifest_that_does_not_fit_its_arrays_is_refused(trained, recipe):
    bundle = Bundle.load(trained(recipe))
    labels, targets, settings = bundle.manifest.labels, bundle.manifest.targets, bundle.manifest.settings
    refused(bundle, labels=[*labels, "extra"])
    refused(bundle, targets=[*targets, "extra"])
    refused(bundle, labels=[], targets=[])
    refused(bundle, labels=["same"] * 3)
    refused(bundle, settings=settings | {"feature_version": 2})


@pytest.mark.parametrize(
    ("recipe", "changes"),
    [
        ("pentari", {"rate": 10**9}),
        ("pentari", {"statistical_window": 100_000, "statistical_overlap": 99_000}),
        ("pentari", {"detector": "__import__"}),
        ("graph", {"without": ["pitch"]}),
        ("graph", {"classifier": "forest"}),
        ("egemaps", {"classifier": "forest"}),
        ("resnet", {"width": 10**6}),
        ("resnet", {"width": 3}),
        ("liu", {"words": 10**9}),
        ("liu", {"features": []}),
        ("liu", {"fusion": "dense"}),
    ],
)
def test_settings_that_are_false_or_costly_are_refused(trained, recipe, changes):
    bundle = Bundle.load(trained(recipe))
    refused(bundle, settings=bundle.manifest.settings | changes)


@pytest.mark.parametrize("recipe", RECIPES)
def test_arrays_that_are_missing_misshapen_or_not_finite_are_refused(trained, recipe):
    bundle = Bundle.load(trained(recipe))
    for file in bundle.files:
        arrays = bundle.arrays(file)
        name = max(arrays, key=lambda name: arrays[name].size)
        rest = {key: array for key, array in arrays.items() if key != name}
        refused(bundle, {file: b"\x80\x04a pickle"})
        refused(bundle, {file: pack(rest)})
        refused(bundle, {file: pack(rest | {name: arrays[name][:-1]})})
        refused(bundle, {file: pack(rest | {name: np.full(arrays[name].shape, np.nan, np.float32)})})


def test_finite_weights_that_give_no_numbers_are_refused(trained):
    bundle = Bundle.load(trained("resnet"))
    arrays = bundle.arrays("network.safetensors")
    arrays["body.1.running_var"][:] = -1
    refused(bundle, {"network.safetensors": pack(arrays)})
