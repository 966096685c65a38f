import json
import shutil
from pathlib import Path

import msgspec
import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tonegraph.models.bundle.format import SHIPPED, Bundle, pack
from tonegraph.stream import Monitor, TonegraphError
from tonegraph.stream.replay.decoder import read_audio

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "bundle-v1"
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=4,
)


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(VERSION_1, tmp_path / "model"))


def test_the_shipped_weights_fit_their_budget():
    files = SHIPPED["default"].parent.rglob("*")
    assert sum(path.stat().st_size for path in files if path.suffix in (".onnx", ".safetensors")) < 58e6


@pytest.mark.parametrize("model", SHIPPED)
def test_a_shipped_model_heard_only_the_corpora_that_allow_it_and_says_how_it_was_made(model):
    manifest = Bundle.load(model).manifest
    assert {speaker.partition("/")[0] for speaker in manifest.training_speakers} == {
        "banglaser", "bursts", "crema-d", "emodb", "indowave", "librispeech", "speechocean762", "voices",
    }  # fmt: skip
    assert all(
        manifest.settings["training"][key] is not None for key in ("seed", "commit", "encoder", "heads")
    )


def test_a_version_1_bundle_gives_its_stored_outputs(demo_clip):
    events = Monitor(VERSION_1).analyse(demo_clip, speakers=1)
    found = [[*e.probabilities.values(), *e.dimensions.values()] for e in events if e.type == "utterance"]
    expected = json.loads(VERSION_1.with_suffix(".json").read_text())
    assert np.array(found) == pytest.approx(np.array(expected), abs=0.03)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 3}, "upgrade tonegraph"),
        ({"sha256": {"../manifest.json": "0"}}, "not the name of a bundle file"),
        ({"sha256": {"model.pkl": "0"}}, "not the name of a bundle file"),
        ({"sha256": {"gnn.onnx": "0"}}, "checksum"),
        ({"labels": ["one"]}, "damaged"),
        ({"settings": {"model": {"features": 99}}}, "version 99 of the features"),
    ],
)
def test_a_bad_manifest_is_refused_with_its_cause(folder, change, message):
    manifest = folder / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(TonegraphError, match=message):
        Monitor(folder)


@pytest.mark.parametrize("message", ["loops", "other files"])
def test_a_graph_that_could_hang_or_read_files_is_refused(folder, message):
    bundle = Bundle.load(folder)
    model = onnx.load_model_from_string(bundle.files["gnn.onnx"])
    if message == "loops":
        model.graph.node.append(onnx.helper.make_node("Loop", [], [], body=onnx.GraphProto()))
    else:
        onnx.external_data_helper.set_external_data(model.graph.initializer[0], "manifest.json")
    files = bundle.files | {"gnn.onnx": model.SerializeToString()}
    Bundle.build(bundle.manifest, files).save(folder, overwrite=True)
    with pytest.raises(TonegraphError, match=message):
        Monitor(folder)


def runs(manifest, files, audio):
    """False if it is refused. Anything else that goes wrong is raised."""
    try:
        events = list(Monitor(Bundle.build(manifest, files)).analyse(audio, sample_rate=16_000))
    except TonegraphError:
        return False
    for event in events:
        if event.type == "update":
            assert np.isfinite([*event.probabilities.values(), *event.dimensions.values()]).all()
    return True


@pytest.mark.parametrize("model", [VERSION_1, "fast"])
def test_fuzzed_settings_run_or_are_refused(demo_clip, model):
    audio, outcomes = read_audio(demo_clip, end_s=2), set()

    @settings(max_examples=60)
    @given(st.data(), st.floats(0, 1) | anything)
    def fuzz(data, value):
        bundle = Bundle.load(model)
        place = bundle.manifest.settings["model"]
        place = data.draw(st.sampled_from([place, *(v for v in place.values() if isinstance(v, dict))]))
        place[data.draw(st.sampled_from(sorted(place)))] = value
        outcomes.add(runs(bundle.manifest, bundle.files, audio))

    fuzz()
    assert outcomes == {False, True}


def test_fuzzed_files_with_true_checksums_run_or_are_refused(demo_clip):
    bundle, audio, outcomes = Bundle.load(VERSION_1), read_audio(demo_clip, end_s=2), set()

    @settings(max_examples=60)
    @given(st.data())
    def fuzz(data):
        name = data.draw(st.sampled_from(sorted(bundle.files)))
        content = bytearray(bundle.files[name])
        content[data.draw(st.integers(0, min(len(content) - 1, 3000)))] = data.draw(st.integers(0, 255))
        content = content[: data.draw(st.sampled_from([None, 0, 100]))]
        outcomes.add(runs(bundle.manifest, bundle.files | {name: bytes(content)}, audio))

    fuzz()
    assert outcomes == {False, True}


@pytest.mark.parametrize("model", [VERSION_1, "fast"])
def test_arrays_that_do_not_fit_are_refused(model):
    bundle = Bundle.load(model)
    arrays = bundle.arrays("features.safetensors")
    for key, array in arrays.items():
        for wrong in (array[:-1], array * np.nan):
            files = bundle.files | {"features.safetensors": pack(arrays | {key: wrong})}
            with pytest.raises(TonegraphError, match="damaged"):
                Monitor(Bundle.build(bundle.manifest, files))


def test_saving_replaces_a_bundle_only_when_asked_and_nothing_else_ever(folder):
    bundle = Bundle.load(folder)
    renamed = Bundle.build(msgspec.structs.replace(bundle.manifest, name="other"), bundle.files)
    with pytest.raises(TonegraphError, match="--overwrite"):
        renamed.save(folder)
    renamed.save(folder, overwrite=True)
    assert Bundle.load(folder) == renamed
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(TonegraphError, match="something other"):
        bundle.save(folder, overwrite=True)
