"""Options that `train` and `evaluate` share."""

import os
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

RECIPE_HELP = "fusion, forest, pentari, graph, liu, egemaps, resnet, default or fast."
# Each worker loads its own copy of the libraries and the model.
_MAX_DEFAULT_JOBS = 8

DataArgument = Annotated[
    Path, typer.Argument(metavar="DATA", help="A corpus folder, or a CSV with file,speaker,emotion.")
]
Set = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a recipe's setting. Repeatable.")
]
Labels = Annotated[
    str, Option("--labels", metavar="A,B,...", help="Use only these labels.", show_default=False)
]
Targets = Annotated[
    str, Option("--targets", metavar="A,B,...", help="The numeric columns to predict.", show_default=False)
]
Split = Annotated[
    str,
    Option("--split", metavar="A,B,...|all", help="Use only these splits of the data.", show_default=False),
]
Seed = Annotated[int, Option("--seed", metavar="N", min=0, max=2**32 - 1, help="Seeds all that is random.")]
Jobs = Annotated[
    int | None,
    Option("--jobs", metavar="N", min=0, max=256, help="Processes; 0 is every core.  [default: up to 8]"),
]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Share clips out on this Dask cluster.")
]


def parse_settings(pairs: list[str] | None) -> dict[str, str]:
    """The values of --set, by key."""
    settings = {}
    for pair in pairs or []:
        key, equals, value = pair.partition("=")
        if not equals or not key.strip():
            raise typer.BadParameter(f"{pair!r} is not KEY=VALUE", param_hint="--set")
        settings[key.strip().lower().replace("-", "_")] = value.strip()
    return settings


def parse_names(text: str) -> list[str]:
    """A list separated by commas, in lower case."""
    from ...train.data.labels import tidy

    return [name for part in text.split(",") if (name := tidy(part))]


def parse_recipe(name: str) -> str:
    """The value of --recipe."""
    from ...train.recipe import NAMES

    if name.strip().lower() not in NAMES:
        raise typer.BadParameter(f"{name!r} is not one of {', '.join(NAMES)}", param_hint="--recipe")
    return name.strip().lower()


def job_count(jobs: int | None) -> int:
    """The value of --jobs."""
    cores = os.cpu_count() or 1
    return min(cores, _MAX_DEFAULT_JOBS) if jobs is None else jobs or cores
