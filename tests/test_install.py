"""The package as users get it: built, installed elsewhere, and run away from the checkout."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from support.commands import Result
from tonegraph.core.extras import EXTRAS

ROOT = Path(__file__).parents[1]
BUNDLES = ROOT / "tests" / "fixtures" / "release-0.1.0"
FOLDERS = ("cli", "core", "models", "stream", "train")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """pip builds a wheel from a copy of the checkout, litter and all, and installs that."""
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation", "--no-compile"]
    subprocess.run([*pip, "--target", target, source], check=True)
    return target / "tonegraph"


def files_under(folder):
    paths = (path for name in FOLDERS for path in (folder / name).rglob("*"))
    return {path.relative_to(folder) for path in paths if path.is_file() and "__pycache__" not in path.parts}


@pytest.fixture
def plain(installed, tmp_path):
    """Runs a command of the installed package, in a Python that seems to have none of the extras."""
    hidden = sorted({module for modules in EXTRAS.values() for module in modules} | {"pandas", "silero_vad"})
    (tmp_path / "sitecustomize.py").write_text(f"import sys; sys.modules.update(dict.fromkeys({hidden}))")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (installed.parent, tmp_path)))}
    program = (
        f"import tonegraph.cli.app as app; assert app.__file__.startswith({str(installed)!r}); app.main()"
    )

    def run(*arguments):
        command = [sys.executable, "-B", "-c", program, *map(str, arguments)]
        result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        return Result(result.returncode, result.stdout, result.stderr)

    return run


def test_the_wheel_holds_every_source_and_asset_file(installed):
    assert files_under(installed) == files_under(ROOT)
    assert not list(installed.rglob("__pycache__"))


def test_the_demo_runs_without_the_extras_and_writes_nothing_into_the_install(installed, plain):
    before = set(installed.rglob("*"))
    result = plain("demo", "--json")
    assert result.status == 0, result.err
    assert sum(event["type"] == "utterance" for event in result.events) >= 4
    assert set(installed.rglob("*")) == before


@pytest.mark.parametrize("recipe", ["default", "fusion", "forest", "pentari", "graph"])
def test_a_stored_model_runs_without_the_extras(plain, demo_clip, recipe):
    result = plain("replay", demo_clip, "--end", 3, "--model", BUNDLES / recipe, "--json")
    assert result.status == 0, result.err
    assert any(event["type"] == "utterance" for event in result.events)


def test_a_model_is_scored_without_the_extras(plain, demo_clip, listing):
    clips = listing([{"file": demo_clip, "speaker": "a", "emotion": "neutral"}])
    assert plain("evaluate", clips, "--model", "default", "--jobs", 1, "--json").json["clips"] == 1


@pytest.mark.parametrize(
    ("extra", "arguments"),
    [
        ("train", ["train", "CORPUS", "--output", "model"]),
        ("train", ["evaluate", "CORPUS", "--recipe", "forest"]),
        ("train", ["evaluate", "CORPUS", "--model", "default", "--plots", "plots"]),
        ("train", ["replay", "CLIP", "--model", BUNDLES / "resnet"]),
        ("opensmile", ["replay", "CLIP", "--model", BUNDLES / "egemaps"]),
        ("cuda", ["replay", "CLIP", "--device", "cuda"]),
        ("dask", ["replay", "CLIP", "--output-dir", "results", "--scheduler", "ENDPOINT"]),
        ("parquet", ["replay", "CLIP", "--output", "table.parquet"]),
    ],
)
def test_a_command_that_lacks_an_extra_says_which(plain, demo_clip, corpus, endpoint, extra, arguments):
    values = {"CLIP": demo_clip, "CORPUS": corpus, "ENDPOINT": endpoint}
    assert f'pip install ".[{extra}]"' in plain(*map(values.get, arguments, arguments, strict=True)).refusal


def test_each_extra_brings_the_modules_that_it_is_known_by():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert set(extras) - set(EXTRAS) == {"test", "dev", "benchmarks"}
    distributions = {"sklearn": "scikit-learn", "huggingface_hub": "huggingface-hub"}
    for extra, modules in EXTRAS.items():
        for module in modules:
            assert any(distributions.get(module, module) in line for line in extras[extra])
