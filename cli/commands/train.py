"""`tonegraph train`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ..options import common as options
from ..options import training as research


def train(
    data: research.DataArgument,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Where to save the model.")],
    recipe: Annotated[str, Option("--recipe", metavar="NAME", help=research.RECIPE_HELP)] = "fusion",
    settings: research.Set = None,
    labels: research.Labels = "",
    targets: research.Targets = "",
    split: research.Split = "",
    seed: research.Seed = 0,
    device: options.Device = options.DeviceChoice.auto,
    jobs: research.Jobs = None,
    scheduler: research.Scheduler = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a model that exists.")] = False,
) -> None:
    """Fit a model to a corpus, for use with --model.

    A manifest's test split is kept out by default. Repeat an interrupted command to resume it.
    """
    recipe, overrides = research.parse_recipe(recipe), research.parse_settings(settings)

    from ...train import training
    from ..ui.progress_bars import print_skipped, shown_run
    from ..ui.score_tables import left_out_line, print_lines

    choice = training.Data(data, *map(research.parse_names, (split, labels, targets)))
    with shown_run(seed, device.value, jobs, scheduler) as run:
        trained = training.train(choice, recipe, output, overrides, run, overwrite=overwrite)
    print_skipped(trained.selection.unreadable)
    manifest = trained.bundle.manifest
    clips = f"{trained.clips} clips of " if trained.clips else ""
    print_lines(
        [
            f"Trained {recipe} on {clips}{len(manifest.training_speakers)} speakers.",
            *([f"Labels: {', '.join(manifest.labels)}"] if manifest.labels else []),
            *([f"Targets: {', '.join(manifest.targets)}"] if manifest.targets else []),
            *left_out_line(trained.selection.left_out, trained.selection.unreadable),
            f"Saved {output}. Use it with --model.",
        ]
    )
