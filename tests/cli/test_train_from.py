"""Which clips `train --from` learns from and scores. The fitting itself is replaced."""

import pytest
from msgspec.structs import replace

from tonegraph.models.bundle.format import Bundle
from tonegraph.train import adapting


@pytest.fixture
def fits(monkeypatch):
    """The clips of each fit."""
    fits = []

    def fit(base, clips, run):
        fits.append(clips)
        return base

    monkeypatch.setattr(adapting, "adapt", fit)
    return fits


def speakers(clips):
    return {clip.speaker.removeprefix("own/") for clip in clips}


def test_the_scored_speaker_is_held_out_and_the_saved_model_has_everyone(research, rows, listing, fits):
    rows[0]["emotion"], rows[1]["emotion"], rows[2]["emotion"] = "Anger", "uncertain", "angyr"
    outcome = research(
        "train", listing([*rows, rows[0] | {"file": "gone.wav"}]), "--from", "default", "-o", "m"
    )
    everyone, trial = fits
    (held_out,) = speakers(everyone) - speakers(trial)
    assert f"On 1 held-out speaker ({held_out})" in outcome.out and "34 clips of 4 speakers" in outcome.out
    assert (
        "1 (no label or rating, or uncertain), 1 (new label with fewer than 3 clips), 1 (unr" in outcome.out
    )
    assert "'angyr'" in outcome.err and "gone.wav" in outcome.err
    assert {clip.label for clip in everyone} == {"angry", "calm", "sad"}
    heard = {*Bundle.load().manifest.training_speakers, *(clip.speaker for clip in everyone)}
    assert set(Bundle.load("m").manifest.training_speakers) == heard


def test_a_test_split_is_scored_and_never_learned(research, rows, listing, fits):
    data = listing([row | {"split": "test" if row["speaker"] == "bo" else "train"} for row in rows])
    assert "held-out speaker (bo)" in research("train", data, "--from", "default", "-o", "m").out
    assert [speakers(clips) for clips in fits] == [{"ann", "cy", "di"}]


def test_nobody_is_scored_whom_a_model_has_heard(research, rows, listing, fits):
    assert "No before and after" in research("train", listing(rows[:9]), "--from", "default", "-o", "m").out
    base = Bundle.load()
    heard = replace(base.manifest, training_speakers=["own/ann", "own/bo", "own/di"])
    Bundle(heard, base.files).save(listing(rows).with_name("base"))
    assert "held-out speaker (cy)" in research("train", listing(rows), "--from", "base", "-o", "n").out


def test_a_copy_of_a_held_out_clip_is_not_learned(research, rows, listing, fits):
    twins = [row | {"speaker": name} for row in rows[:9] for name in ("ann", "anne")]
    assert "No before and after" in research("train", listing(twins), "--from", "default", "-o", "m").out


def test_what_cannot_be_adapted_is_one_line(research, corpus, rows, listing, trained, fits):
    unlabelled = listing([row | {"emotion": "uncertain"} for row in rows])
    for data, base, cause in [
        (corpus, trained("graph"), "cannot be adapted"),
        (corpus, "nowhere", "has no manifest.json"),
        (unlabelled, "default", "has a label"),
        (listing(rows[3:5], "few.csv"), "default", "fewer than 3 clips"),
    ]:
        assert cause in research("train", data, "--from", base, "-o", "m").refusal
    assert research("train", corpus, "--from", "default", "--recipe", "forest", "-o", "m").status == 2
    assert not fits
