import csv
import wave

import numpy as np
import pytest
import torch

from tonegraph.models.papers.liu import deep_spectrum
from tonegraph.train.recipe import Run
from tonegraph.train.training import Data, train

RATE = 16_000
# Pitch in Hz, and how fast the harmonics fall off.
VOICES = {"angry": (280, 0.4), "calm": (170, 1.2), "sad": (100, 2.5)}
SPEAKERS = ("ann", "bo", "cy", "di")
# Settings under which each recipe trains in a moment.
SMALL = {
    "pentari": {"trees": 10, "statistical_window": 2_000, "statistical_overlap": 0},
    "graph": {},
    "egemaps": {},
    "resnet": {"width": 2, "epochs": 6, "batch_size": 6, "crop_s": 0.5, "learning_rate": 0.02},
    "liu": {"features": "mfcc,boaw_mfcc", "words": 8, "epochs": 8, "batch_size": 8},
}


def buzz(pitch, fall, seconds=1.0, seed=0):
    """A harmonic tone in faint noise. `pitch` may have a value for each sample."""
    random, count = np.random.default_rng(seed), round(seconds * RATE)
    wobble = 1 + 0.02 * np.sin(np.arange(count) / RATE * 30 + random.uniform(0, 6))
    phase = 2 * np.pi * np.cumsum(pitch * wobble) / RATE
    tone = sum(np.sin(k * phase) / k**fall for k in range(1, 16))
    return (0.3 * tone / abs(tone).max() + 0.002 * random.standard_normal(count)).astype(np.float32)


def write_wav(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((samples * 32767).astype("<i2").tobytes())
    return path


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.fixture(scope="session")
def tone():
    return buzz


@pytest.fixture(scope="session")
def save_wav():
    return write_wav


@pytest.fixture(scope="session")
def small():
    return SMALL


@pytest.fixture(scope="session")
def session_rows(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("clips"), np.random.default_rng(0)
    rows = []
    for speaker in SPEAKERS:
        for emotion, (pitch, fall) in VOICES.items():
            for take in range(3):
                samples = buzz(pitch * random.uniform(0.93, 1.07), fall, seed=len(rows))
                file = write_wav(folder / f"{speaker}-{emotion}-{take}.wav", samples)
                rows.append({"file": file, "speaker": speaker, "emotion": emotion, "arousal": pitch / 40})
    return rows


@pytest.fixture
def rows(session_rows):
    """36 clips that are easy to tell apart: 4 speakers, 3 emotions, and arousal from 2.5 to 7."""
    return [dict(row) for row in session_rows]


@pytest.fixture(scope="session")
def corpus(session_rows, tmp_path_factory):
    return write_csv(tmp_path_factory.mktemp("corpus") / "clips.csv", session_rows)


@pytest.fixture
def listing(tmp_path):
    return lambda rows, name="clips.csv": write_csv(tmp_path / name, rows)


@pytest.fixture(scope="session")
def sewa(tmp_path_factory):
    """SEWA's layout, with tones whose arousal follows their pitch."""
    folder = tmp_path_factory.mktemp("sewa")
    (folder / "labels").mkdir()
    for seed, name in enumerate(["Train_DE_01", "Train_DE_02", "Train_HU_01", "Devel_DE_01", "Devel_HU_01"]):
        arousal = 0.8 * np.sin(np.arange(12 * RATE) / RATE * 0.5 + 2 * seed)
        write_wav(folder / "audio" / f"{name}.wav", buzz(200 + 100 * arousal, 1.0, 12, seed))
        lines = [f"'{name}';{i / 10:.6f};{a:.6f};{-a / 2:.6f};0.1" for i, a in enumerate(arousal[::1600])]
        text = "\n".join(["name;timestamp;arousal;valence;liking", *lines])
        (folder / "labels" / f"{name}.csv").write_text(text)
    write_wav(folder / "audio" / "Test_DE_01.wav", buzz(200, 1.0))
    return folder


@pytest.fixture(scope="session")
def trained(corpus, tmp_path_factory):
    """The folder of a small bundle of the named recipe, trained once."""
    folder = tmp_path_factory.mktemp("bundles")

    def bundle(recipe):
        if not (folder / recipe).exists():
            train(Data(corpus), recipe, folder / recipe, SMALL[recipe], Run(device="cpu"))
        return folder / recipe

    return bundle


@pytest.fixture
def narrow_vgg(monkeypatch):
    """Random weights in VGG-16's arrangement, a few filters wide, in place of a 550 MB download."""
    generator = torch.Generator().manual_seed(0)
    shapes = {f"features.{i}": (4, 4 if i else 3, 3, 3) for stage in deep_spectrum._STAGES for i in stage}
    shapes |= {"pre_logits.fc1": (8, 4, 7, 7), "pre_logits.fc2": (deep_spectrum.WIDTH, 8, 1, 1)}
    weights = {}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = torch.randn(shape, generator=generator) / np.prod(shape[1:]) ** 0.5
        weights[f"{name}.bias"] = torch.full(shape[:1], 0.1)
    monkeypatch.setattr(deep_spectrum, "weights_file", lambda: "")
    monkeypatch.setattr(deep_spectrum, "_weights", lambda on: {k: v.to(on) for k, v in weights.items()})


@pytest.fixture
def research(tonegraph):
    """Runs `train` or `evaluate` in this process. `recipe` adds that recipe, with its small settings."""

    def run(command, *arguments, recipe=None):
        pairs = [f"--set={key}={value}" for key, value in SMALL.get(recipe, {}).items()]
        jobs = ["--jobs", "1"] if command in ("train", "evaluate") else []
        return tonegraph(command, *jobs, *(["--recipe", recipe, *pairs] if recipe else []), *arguments)

    return run
