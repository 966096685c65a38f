import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None,
    suppress_health_check=list(HealthCheck),
)  # fmt: skip
settings.load_profile("seeded")

pytest_plugins = [
    f"support.{name}"
    for name in ("browser", "commands", "corpora", "live", "network", "pipeline", "recordings")
]

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def data():
    """The folder of real speech corpora, which is not part of the project."""
    folder = Path(os.environ.get("TONEGRAPH_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the speech corpora: set TONEGRAPH_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def demo_clip():
    """Two synthetic voices, calm throughout, that take three turns each."""
    return ROOT / "tests" / "fixtures" / "two-voices.opus"


@pytest.fixture(scope="session")
def monitor():
    from tonegraph.stream import Monitor

    return Monitor(device="cpu")


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Keep tests away from the user's profiles and feature cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TONEGRAPH_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("TONEGRAPH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
