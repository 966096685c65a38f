"""Where the user's profiles and keys are kept."""

import os
from pathlib import Path

import platformdirs


def home_folder() -> Path:
    """$TONEGRAPH_HOME, or else the user's data folder."""
    return Path(os.environ.get("TONEGRAPH_HOME") or platformdirs.user_data_dir("tonegraph", appauthor=False))
