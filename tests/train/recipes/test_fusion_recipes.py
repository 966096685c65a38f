import functools
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr
import torch
from msgspec import structs

from tonegraph.models.bundle.format import Bundle
from tonegraph.models.encoder.network import Encoder
from tonegraph.models.encoder.shape import EncoderShape
from tonegraph.stream import Monitor
from tonegraph.stream.replay.decoder import read_audio
from tonegraph.train.fusion.calibration import fit_blend
from tonegraph.train.fusion.lda import discriminant, separate
from tonegraph.train.recipes import default, fusion
from tonegraph.train.shipped import distil_encoder, encoders
from tonegraph.train.shipped.corpora import CORPORA, UNLABELLED

SENTENCES = ((0.3, 2.9), (3.2, 5.5), (8.0, 11.3), (13.0, 16.6))
MOODS = {"hurried": 1.3, "weary": 0.8}
QUICK = ["--set=epochs=8", "--set=trees=10", "--set=encoder=tiny"]


def seeded_encoder(shape):
    torch.manual_seed(0)
    return Encoder(shape).eval()


@pytest.fixture(autouse=True)
def narrow_whisper(monkeypatch):
    """Random weights in place of a download."""
    monkeypatch.setitem(fusion.ENCODERS, "tiny", EncoderShape("random", 64, rehears=True))
    for module in (fusion, encoders, distil_encoder):
        monkeypatch.setattr(module, "pretrained_encoder", seeded_encoder)


@pytest.fixture(scope="module")
def spoken(demo_clip, tmp_path_factory):
    """Sentences of the demo clip, played fast and bright or slow and dull. Each counts as a speaker."""
    folder, rows = tmp_path_factory.mktemp("spoken"), []
    for speaker, span in enumerate(SENTENCES):
        for mood, speed in MOODS.items():
            for take in (0.96, 1, 1.04):
                path = folder / f"{len(rows)}.wav"
                samples = soxr.resample(read_audio(demo_clip, 16_000, *span), 16_000 * speed * take, 16_000)
                soundfile.write(path, np.diff(samples) if speed > 1 else samples, 16_000)
                rows.append({"file": path, "speaker": speaker, "emotion": mood, "pace": speed * take})
    return rows


@pytest.mark.parametrize(("recipe", "settings"), [("forest", ["--set=trees=30"]), ("fusion", QUICK)])
def test_a_users_labels_are_learned_for_unseen_speakers(research, listing, spoken, recipe, settings):
    command = "evaluate", listing(spoken), "--protocol=loso", "--json", *settings
    assert research(*command, recipe=recipe).json["uar"] >= 80


def test_a_users_model_does_not_depend_on_block_size(research, listing, spoken, tmp_path, demo_clip):
    listed, folder = listing(spoken), tmp_path / "model"
    assert (
        research("train", listed, "--output", folder, "--targets=pace", *QUICK, recipe="fusion").status == 0
    )
    monitor = Monitor(folder)
    audio = read_audio(demo_clip, end_s=8)
    whole, stream = list(monitor.analyse(audio, sample_rate=16_000)), monitor.stream()
    cut = [event for block in np.array_split(audio, 77) for event in stream.push(block)] + stream.flush()
    paces = [
        [event.dimensions["pace"] for event in events if event.type == "update"] for events in (whole, cut)
    ]
    assert paces[0] == pytest.approx(paces[1], abs=1e-3)
    assert {event.speaker for event in whole if event.type == "utterance"} == {"S1", "S2"}


def test_ratings_alone_give_dimensions_and_no_emotion(research, listing, spoken, tmp_path):
    listed = listing(
        [{"file": row["file"], "speaker": row["speaker"], "arousal": row["pace"]} for row in spoken]
    )
    assert research("train", listed, "--output", tmp_path / "model", *QUICK, recipe="fusion").status == 0
    monitor = Monitor(tmp_path / "model")
    fast, slow = (
        next(e for e in monitor.analyse(spoken[i]["file"]) if e.type == "utterance") for i in (0, 3)
    )
    assert (fast.emotion, fast.probabilities) == (None, {})
    assert fast.dimensions["arousal"] > slow.dimensions["arousal"]


def test_clips_without_speech_are_a_clear_error(research, listing, spoken, save_wav, tmp_path):
    silence = {"file": save_wav(tmp_path / "silence.wav", np.zeros(16_000)), "emotion": "mute"}
    rows = [*spoken, spoken[0] | silence]
    outcome = research("train", listing(rows), "--output", tmp_path / "model", recipe="forest")
    assert outcome.status == 1 and "no speech was found in the clips labelled 'mute'" in outcome.err


def test_the_default_recipe_resumes_and_never_reads_a_test_split(research, spoken, tmp_path, monkeypatch):
    labels = ["angry", "disgusted", "fearful", "happy", "neutral", "sad"]
    for corpus in CORPORA:
        (tmp_path / corpus).mkdir()
        lines = ["file,speaker,emotion,split", "unreadable.wav,hidden,sad,test"]
        for number, row in enumerate(spoken[: 24 if corpus == "crema-d" else 1]):
            label = labels[number % 6] if corpus == "crema-d" else "" if corpus in UNLABELLED else "neutral"
            lines.append(
                f"{row['file']},{row['speaker']},{label},{'validation' if number >= 18 else 'train'}"
            )
        (tmp_path / corpus / "manifest.csv").write_text("\n".join(lines))
    shape = EncoderShape("tiny", 64, past_hops=5, projection=8)
    config = replace(
        default.Default.config, model=structs.replace(default.Default.config.model, encoder=shape)
    )
    monkeypatch.setattr(encoders, "WHISPER", EncoderShape("random", 128, rehears=True))
    monkeypatch.setattr(default.Default, "shape", shape)
    monkeypatch.setattr(default.Default, "config", config)
    settings = "--set=epochs=1", "--set=steps=2", "--set=hops=40"
    train = functools.partial(
        research, "train", tmp_path, "-o", tmp_path / "model", *settings, recipe="default"
    )
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(default, "gather_examples", lambda *_: 1 / 0)
        train()
    monkeypatch.delattr(encoders, "distil")
    assert train().status == 0
    assert Bundle.load(tmp_path / "model").manifest.settings["training"]["encoder"]["steps"] == 2
    speakers = Bundle.load(tmp_path / "model").manifest.training_speakers
    assert sorted({name.rpartition("/")[2] for name in speakers}) == ["0", "1", "2"]
    assert any(event.type == "utterance" for event in Monitor(tmp_path / "model").analyse(spoken[0]["file"]))


def test_a_voice_that_lacks_a_label_does_not_move_the_labels_means():
    labels, voices = np.array([0, 1, 2, 0, 1]), np.array([0, 0, 0, 1, 1])
    effects = separate((labels + 10.0 * voices)[:, None], np.eye(3)[labels], voices, voices == 0)
    assert effects.label_means[:, 0] == pytest.approx([0, 1, 2], abs=0.1)


@pytest.mark.parametrize("clips", [12, 120])
def test_the_discriminant_equals_its_definition(clips):
    summaries, index = np.random.default_rng(0).standard_normal((clips, 30)), np.arange(clips)
    effects = separate(summaries, np.eye(2)[index % 2], index % 3, index >= 0)
    noise = effects.residuals.T @ effects.residuals / clips + 2 * effects.offsets.T @ effects.offsets / 3
    expected = np.linalg.solve(noise + np.eye(30), effects.label_means[1] - effects.label_means[0])
    weights, biases = discriminant(effects, np.arange(30), 2, 1)
    assert weights[:, 1] - weights[:, 0] == pytest.approx(expected, abs=1e-5)
    assert np.ptp(effects.label_means.mean(0) @ weights + biases) < 1e-5


def test_the_blend_finds_the_model_that_knows_and_its_temperature():
    random = np.random.default_rng(0)
    scores = random.standard_normal((2, 4000, 3))
    labels = (2 * scores[1] + random.gumbel(size=(4000, 3))).argmax(1)
    weights, bias = fit_blend(
        scores, labels, np.ones((4000, 3), bool), np.ones(4000), np.ones(2), np.full(2, 0.1)
    )
    assert [*weights, *bias] == pytest.approx([0.1, 2, 0, 0, 0], abs=0.15)
