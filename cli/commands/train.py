"""`tonegraph train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from ...core.extras import require_extra
from ..options import common as options
from ..options import training as research

if TYPE_CHECKING:
    from ...train.adapting import Adapted
    from ...train.training import Trained


def train(
    data: research.DataArgument,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Where to save the model.")],
    base: Annotated[
        str | None,
        Option("--from", metavar="default|fast|DIR", help="Adapt this model to the data's labels."),
    ] = None,
    recipe: Annotated[
        str | None,
        Option("--recipe", metavar="NAME", help=f"Or train anew: {research.RECIPE_HELP}  [default: fusion]"),
    ] = None,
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
    """Adapt a model to your clips, or fit a new one, for use with --model.

    A manifest's test split is kept out by default. Repeat an interrupted command to resume it.
    """
    if base is not None and (recipe or settings or targets):
        raise BadParameter("--recipe, --set and --targets train a new model: omit them, or omit --from")
    recipe, overrides = research.parse_recipe(recipe or "fusion"), research.parse_settings(settings)
    require_extra("train", "training")

    from ...train import adapting, training
    from ..ui.progress_bars import print_skipped, shown_run
    from ..ui.score_tables import print_lines

    choice = training.Data(data, *map(research.parse_names, (split, labels, targets)))
    with shown_run(seed, device.value, jobs, scheduler) as run:
        if base is None:
            trained = training.train(choice, recipe, output, overrides, run, overwrite=overwrite)
            selection, lines = trained.selection, _trained_lines(trained, recipe, output)
        else:
            adapted = adapting.adapt_model(choice, base, output, run, overwrite=overwrite)
            selection, lines = adapted.selection, _adapted_lines(adapted, base, output)
    print_skipped(selection.unreadable)
    print_lines(lines)


def _trained_lines(trained: Trained, recipe: str, output: Path) -> list[str]:
    manifest = trained.bundle.manifest
    clips = f"{trained.clips} clips of " if trained.clips else ""
    headline = f"Trained {recipe} on {clips}{len(manifest.training_speakers)} speakers."
    return [headline, *_saved_lines(trained, output)]


def _adapted_lines(adapted: Adapted, base: str, output: Path) -> list[str]:
    from ..ui.score_tables import comparison_lines

    speakers = f"{adapted.speakers} speaker{'s' * (adapted.speakers > 1)}"
    added = f", adding {', '.join(adapted.new_labels)}" if adapted.new_labels else ""
    lines = [
        f"Adapted {base} to {adapted.clips} clips of {speakers}{added}.",
        *_saved_lines(adapted, output),
        "",
    ]
    if adapted.comparison is None:
        return [*lines, f"No before and after: that needs a speaker to hold out, whom {base} has not heard."]
    if adapted.refitted:
        lines.append("The saved model learned from everyone. As a check, another was adapted without some.")
    return lines + comparison_lines(adapted.comparison)


def _saved_lines(result: Trained | Adapted, output: Path) -> list[str]:
    from ..ui.score_tables import left_out_line

    manifest = result.bundle.manifest
    return [
        *([f"Labels: {', '.join(manifest.labels)}"] if manifest.labels else []),
        *([f"Targets: {', '.join(manifest.targets)}"] if manifest.targets else []),
        *left_out_line(result.selection.left_out, result.selection.unreadable),
        f"Saved {output}. Use it with --model.",
    ]
