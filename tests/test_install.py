"""The package as users get it: built, installed elsewhere, and run away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FOLDERS = ("cli", "core", "models", "stream", "train")
LITTER = shutil.ignore_patterns("__pycache__")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """pip builds a wheel from a git+file URL, and installs that."""
    if not shutil.which("git"):
        pytest.skip("needs git")
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, ignore=LITTER)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    git = [
        "git",
        "-C",
        source,
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@localhost",
        "-c",
        "commit.gpgsign=0",
    ]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "test"]):
        subprocess.run([*git, *step], check=True)
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation", "--no-compile"]
    subprocess.run([*pip, "--target", target, f"git+{source.as_uri()}"], check=True)
    return target / "tonegraph"


def files_under(folder):
    paths = (path for name in FOLDERS for path in (folder / name).rglob("*"))
    return {path.relative_to(folder) for path in paths if path.is_file() and "__pycache__" not in path.parts}


def test_the_wheel_holds_every_file_and_runs_where_nothing_can_be_written(installed, tmp_path):
    assert files_under(installed) == files_under(ROOT)
    # A file in the way stops even root from making a cache folder.
    for folder in [path for path in installed.rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA_", "XDG_", "TONEGRAPH_"))}
    environment |= {"PYTHONPATH": str(installed.parent), "HOME": str(home), "LOCALAPPDATA": str(home)}
    program = "import sys, tonegraph.cli.app as app; print(app.__file__, file=sys.stderr); app.main()"
    command = [sys.executable, "-c", program, "demo", "--json"]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stderr.startswith(str(installed))
    assert sum(json.loads(line)["type"] == "utterance" for line in result.stdout.splitlines()) >= 6
