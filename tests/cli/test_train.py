import sys

import pytest

from tonegraph.models.bundle.format import Bundle
from tonegraph.train.data.cache import cache_folder
from tonegraph.train.fit.checkpoint import Checkpoint


def test_the_bundle_records_labels_speakers_and_settings(research, rows, listing, tmp_path):
    data = listing([row | {"split": "test" if row["speaker"] == "bo" else ""} for row in rows])
    outcome = research("train", data, "-o", tmp_path / "m", "--labels", "Anger,sad", recipe="pentari")
    manifest = Bundle.load(tmp_path / "m").manifest
    assert "18 clips of 3 speakers" in outcome.out
    assert "9 (the test split), 9 (not in --labels)" in outcome.out
    assert (manifest.labels, manifest.settings["trees"]) == (["angry", "sad"], 10)
    assert manifest.training_speakers == ["own/ann", "own/cy", "own/di"]


@pytest.mark.parametrize("recipe", ["pentari", "resnet", "liu"])
def test_the_seed_decides_the_bundle(research, corpus, trained, tmp_path, recipe):
    for seed in "01":
        research("train", corpus, "-o", tmp_path / seed, "--seed", seed, "--device", "cpu", recipe=recipe)
    assert Bundle.load(tmp_path / "0").hash == Bundle.load(trained(recipe)).hash
    assert Bundle.load(tmp_path / "1").hash != Bundle.load(trained(recipe)).hash


@pytest.mark.parametrize("recipe", ["resnet", "liu"])
def test_an_interrupted_run_resumes_to_the_same_bundle(
    research, corpus, trained, small, tmp_path, monkeypatch, recipe
):
    unbroken, saved, save = Bundle.load(trained(recipe)), [], Checkpoint.save

    def save_then_stop(self, epochs):
        save(self, epochs)
        saved.append(epochs)
        if len(saved) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_then_stop)
    command = ("train", corpus, "-o", tmp_path / "m", "--device", "cpu")
    assert research(*command, recipe=recipe).status == 130
    assert not (tmp_path / "m").exists()
    assert "Resuming" in research(*command, recipe=recipe).err
    assert saved == list(range(1, small[recipe]["epochs"] + 1))
    assert Bundle.load(tmp_path / "m").hash == unbroken.hash
    assert not list((cache_folder() / "checkpoints").glob(f"{recipe}-*"))


def test_nothing_is_overwritten_unasked(research, corpus, tmp_path):
    command = ("train", corpus, "-o", tmp_path / "m")
    research(*command, recipe="pentari")
    assert "--overwrite" in research(*command, recipe="graph").refusal
    assert Bundle.load(tmp_path / "m").manifest.recipe == "pentari"
    research(*command, "--overwrite", recipe="graph")
    assert Bundle.load(tmp_path / "m").manifest.recipe == "graph"
    (tmp_path / "m" / "thesis.txt").touch()
    assert "something other than" in research(*command, "--overwrite", recipe="graph").refusal
    below_a_file = tmp_path / "m" / "thesis.txt" / "m"
    assert "cannot make a folder" in research("train", corpus, "-o", below_a_file, recipe="graph").refusal


def test_unreadable_clips_are_listed_and_skipped(research, rows, listing, tmp_path):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.wav").write_text("not audio")
    names = ["empty.wav", "text.wav", "absent.wav", "x" * 300 + ".wav"]
    broken = [rows[0] | {"file": name} for name in names]
    outcome = research("train", listing(rows + broken), "-o", tmp_path / "m", recipe="pentari")
    assert outcome.status == 0
    assert "4 (unreadable)" in outcome.out
    assert all(name in outcome.err for name in names)
    refusal = research("train", listing(broken), "-o", tmp_path / "n", recipe="pentari").refusal
    assert "none of the 4 clips can be read" in refusal


@pytest.mark.parametrize(
    ("recipe", "setting", "cause"),
    [
        ("pentari", "tress=5", "no setting 'tress': choose from classifier, trees"),
        ("pentari", "trees=many", "trees cannot be 'many'"),
        ("pentari", "trees=0", ">= 1"),
        ("pentari", "detector=roberts", "choose from"),
        ("pentari", "structural_overlap=200", "must exceed structural_overlap"),
        ("pentari", "without=visibility,correlation", "no measure is left"),
        ("graph", "without=colour", "no measure starts with 'colour'"),
        ("graph", "c=inf", "c cannot be"),
        ("egemaps", "c=1,inf", "c cannot be"),
        ("liu", "only=egemaps", "not among the features"),
    ],
)
def test_a_wrong_setting_is_one_line(research, corpus, tmp_path, recipe, setting, cause):
    assert cause in research("train", corpus, "-o", tmp_path / "m", "--set", setting, recipe=recipe).refusal


@pytest.mark.parametrize(
    ("recipe", "change", "cause"),
    [
        ("pentari", {"emotion": "sad"}, "nothing to tell apart"),
        ("pentari", {"emotion": "Uncertain"}, "an emotion column"),
        ("pentari", {"emotion": ""}, "an emotion column"),
        ("liu", {"arousal": ""}, "numeric targets"),
    ],
)
def test_data_that_teaches_nothing_is_one_line(research, rows, listing, tmp_path, recipe, change, cause):
    data = listing([row | change for row in rows])
    assert cause in research("train", data, "-o", tmp_path / "m", recipe=recipe).refusal


def test_without_opensmile_the_error_names_the_extra_and_its_licence(
    research, corpus, trained, tmp_path, monkeypatch
):
    model = trained("egemaps")
    monkeypatch.setitem(sys.modules, "opensmile", None)
    monkeypatch.setenv("TONEGRAPH_CACHE", str(tmp_path / "cache"))
    for outcome in (
        research("train", corpus, "-o", tmp_path / "m", recipe="egemaps"),
        research("evaluate", corpus, "--model", model),
    ):
        assert ".[opensmile]" in outcome.refusal
        assert "non-commercial" in outcome.refusal
