import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

from tonegraph.core.extras import EXTRAS
from tonegraph.core.measures import MEASURES
from tonegraph.stream.replay.decoder import read_audio
from tonegraph.train.data.clip import Clip
from tonegraph.train.evaluate import plots
from tonegraph.train.evaluate.results import summarise
from tonegraph.train.evaluate.scoring import Score
from tonegraph.train.recipes.papers.pentari import Pentari


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_text_json_and_predictions_agree(research, corpus, tmp_path):
    figures = research(
        "evaluate", corpus, "--json", "--predictions", tmp_path / "p.csv", recipe="pentari"
    ).json
    text, rows = research("evaluate", corpus, recipe="pentari").out, read_rows(tmp_path / "p.csv")
    right = np.mean([row["emotion"] == row["predicted"] for row in rows])
    assert (figures["protocol"], figures["folds"], len(rows)) == ("loso", 4, 36)
    assert figures["uar"] == pytest.approx(100 * right, abs=0.01)
    assert figures["uar_interval"][0] <= figures["uar"] <= figures["uar_interval"][1]
    assert {name: part["clips"] for name, part in figures["speakers"].items()} == {
        f"own/{name}": 9 for name in ("ann", "bo", "cy", "di")
    }
    assert all(
        word in text for word in (f"{figures['uar']:.1f}", "95% over speakers", "F1", "true \\ predicted")
    )
    assert sum(float(rows[0][f"p_{label}"]) for label in figures["labels"]) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("recipe", ["pentari", "graph", "egemaps"])
def test_the_motif_protocol_is_always_labelled(research, corpus, tmp_path, recipe):
    command = ("evaluate", corpus, "--protocol", "motif")
    outcome = research(*command, "--json", "--predictions", tmp_path / "p.csv", recipe=recipe)
    for text in (outcome.err, outcome.json["warnings"][0], research(*command, recipe=recipe).out):
        assert "uses the true labels to group test clips" in text
    assert [row["file"] for row in read_rows(tmp_path / "p.csv")] == [""] * 12
    assert (
        outcome.json["per_utterance_uar"] == research("evaluate", corpus, "--json", recipe=recipe).json["uar"]
    )


def test_ablations_equal_the_same_settings_by_hand_and_are_plotted(research, corpus, tmp_path):
    command = ("evaluate", corpus, "--json", "--protocol", "split", "--set", "trees=1")
    figures = research(*command, "--ablations", "--plots", tmp_path, recipe="pentari").json
    by_hand = research(*command, "--set", "without=correlation", recipe="pentari").json
    assert list(figures["ablations"]) == [
        "both",
        "structural",
        "statistical",
        *(f"without {m}" for m in MEASURES),
    ]
    assert figures["ablations"]["structural"]["uar"] == by_hand["uar"]
    assert figures["ablations"]["both"]["uar"] == figures["uar"]
    assert {file.name for file in tmp_path.iterdir()} == {"confusion.png", "ablations.png", "tsne.png"}
    assert all(imread(file).std() > 0.02 for file in tmp_path.iterdir())


def test_another_corpus_is_scored_on_the_labels_in_common(research, rows, listing):
    spelling = {"angry": "Anger", "sad": "sadness", "calm": "smug"}
    other = listing([row | {"emotion": spelling[row["emotion"]]} for row in rows[18:]], "other.csv")
    figures = research("evaluate", listing(rows[:18]), "--test", other, "--json", recipe="graph").json
    assert (figures["protocol"], list(figures["speakers"])) == ("cross-corpus", ["own/cy", "own/di"])
    assert (figures["recall"], figures["left_out"]) == (
        {"angry": 100, "sad": 100},
        {"label unknown to the model": 6},
    )
    assert "corpus column" in research("evaluate", other, "--test", other, recipe="graph").refusal


def test_an_interrupted_evaluation_keeps_its_finished_folds(research, corpus, monkeypatch):
    command, fits, fit = ("evaluate", corpus, "--json", "--seed", "5"), [], Pentari.fit
    unbroken = research(*command, recipe="pentari").json

    def fit_or_stop(*given):
        fits.append(given)
        if len(fits) == 3:
            raise KeyboardInterrupt
        return fit(*given)

    monkeypatch.setattr(Pentari, "fit", fit_or_stop)
    assert research(*command, recipe="pentari").status == 130
    assert research(*command, recipe="pentari").json == unbroken
    assert len(fits) == 5


def test_a_model_is_not_scored_on_its_training_speakers_unflagged(
    research, trained, listing, demo_clip, corpus
):
    model = ("--model", trained("graph"), "--speakers", "1", "--json")
    assert "every test speaker is a training speaker" in research("evaluate", corpus, *model).refusal
    rows = [{"file": demo_clip, "speaker": name, "emotion": "sad", "end": 3} for name in ("Ann", "Zed")]
    figures = research("evaluate", listing(rows), *model).json
    assert (list(figures["speakers"]), figures["left_out"]) == (["own/zed"], {"speaker heard in training": 1})
    assert figures["speech_s"] > 1
    flagged = research("evaluate", listing(rows), *model, "--include-training-speakers")
    assert flagged.json["training_speakers_scored"] == ["own/ann"]
    assert "inflated" in flagged.err


def test_recordings_without_labels_give_shares_of_speech_time(
    research, trained, demo_clip, save_wav, tmp_path
):
    save_wav(tmp_path / "calls" / "one.wav", read_audio(demo_clip, end_s=3))
    options = ("--model", trained("graph"), "--speakers", "1", "--plots", tmp_path / "plots")
    figures = research("evaluate", tmp_path / "calls", "--json", *options).json
    assert "uar" not in figures
    assert sum(figures["speech_share"].values()) == pytest.approx(1, abs=1e-3)
    assert [file.name for file in (tmp_path / "plots").iterdir()] == ["speech.png"]


def test_a_monitor_hears_a_recipes_test_clips_when_its_options_are_given(
    research, rows, listing, demo_clip, save_wav, tmp_path
):
    files = [demo_clip, save_wav(tmp_path / "silent.wav", np.zeros(16_000))]
    other = listing([{"file": file, "speaker": "z", "emotion": "sad", "end": 3} for file in files], "z.csv")
    command = ("evaluate", listing(rows), "--test", other, "--json")
    without_speech = [
        research(*command, *options, recipe="graph").json["confusion"][2][-1]
        for options in ([], ["--speakers", "1"])
    ]
    assert without_speech == [0, 1]


def test_users_text_stays_text(research, rows, listing, tmp_path):
    names = {"angry": "=cmd()", "calm": "$\\frac{$", "sad": "\x1b[2j[red]"}
    data = listing([row | {"emotion": names[row["emotion"]]} for row in rows])
    outputs = ("--predictions", tmp_path / "p.csv", "--plots", tmp_path / "plots")
    outcome = research("evaluate", data, "--protocol", "split", *outputs, recipe="graph")
    assert outcome.status == 0
    assert "\x1b" not in outcome.out
    assert "[red]" in outcome.out
    assert read_rows(tmp_path / "p.csv")[0]["emotion"] == "'=cmd()"


def test_predictions_keep_the_users_names(research, rows, listing, tmp_path):
    shutil.copy(rows[0]["file"], tmp_path / "One.wav")
    rows[0]["file"] = ".\\One.wav"
    data = listing([row | {"speaker": row["speaker"].replace("ann", "007").title()} for row in rows])
    research("evaluate", data, "--predictions", tmp_path / "p.csv", recipe="graph")
    names = [
        [(row["file"], row["speaker"]) for row in read_rows(path)] for path in (tmp_path / "p.csv", data)
    ]
    assert names[0] == names[1] and names[0][0] == (".\\One.wav", "007")


def test_the_confusion_plot_has_no_row_for_a_label_that_the_data_lacks():
    scores = {Clip(Path(label), "ann", label): Score({"sad": 1.0}) for label in ("angry", "sad")}
    (axes,) = plots._confusion(summarise(scores, ["angry", "happy", "sad"])).axes
    assert [tick.get_text() for tick in axes.get_yticklabels()] == ["angry", "sad"]
    assert [(text.get_position(), text.get_text()) for text in axes.texts] == [((2, 0), "1"), ((2, 1), "1")]


def test_what_needs_the_train_extra_names_it(research, corpus, monkeypatch):
    monkeypatch.setitem(EXTRAS, "train", ("no_such_module",))
    for command in ("train -o m", "evaluate --recipe graph", "evaluate --model default --plots p"):
        assert "the train extra" in research(*command.split(), corpus).refusal


def test_outputs_replace_nothing_unasked_and_never_the_data(research, rows, listing, tmp_path):
    data, old = listing(rows), tmp_path / "confusion.png"
    old.write_text("mine")
    for options, cause in [
        (("--predictions", old), "--overwrite"),
        (("--plots", tmp_path), "--overwrite"),
        (("--predictions", data, "--overwrite"), "is the data being scored"),
    ]:
        assert cause in research("evaluate", data, *options, recipe="graph").refusal
    assert old.read_text() == "mine"


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--model default --recipe graph",
        "--model default --protocol loso",
        "--recipe magic",
        "--recipe graph --protocol motif --speakers 1",
        "--recipe graph --set trees",
        "--recipe graph --protocol loso --folds 3",
        "--recipe graph --protocol loso --test other.csv",
    ],
)
def test_wrong_usage_exits_with_2(research, corpus, options):
    assert research("evaluate", corpus, *options.split()).status == 2


@pytest.mark.parametrize(
    ("recipe", "options", "cause"),
    [
        ("resnet", "--protocol motif", "has no motif"),
        ("resnet", "--ablations", "has no ablations"),
        ("graph", "--folds 5", "need at least 5 speakers"),
        ("graph", "--split test", "no split 'test'"),
        ("graph", "--labels sad", "two or more"),
        ("graph", "--labels sad,smug", "no label 'smug'"),
    ],
)
def test_what_cannot_be_done_is_one_line(research, corpus, recipe, options, cause):
    assert cause in research("evaluate", corpus, *options.split(), recipe=recipe).refusal
