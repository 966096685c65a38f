"""`tonegraph evaluate`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from ...core.errors import TonegraphError
from ...core.extras import require_extra
from ..options import common as options
from ..options import training as research

_PLOTS = ("confusion.png", "ablations.png", "tsne.png", "speech.png")


class ProtocolChoice(StrEnum):
    LOSO = "loso"
    SPEAKER_FOLDS = "speaker-folds"
    SPLIT = "split"
    MOTIF = "motif"


def evaluate(
    data: research.DataArgument,
    model: Annotated[
        str | None, Option("--model", metavar="default|fast|DIR", help="Score a model, through the monitor.")
    ] = None,
    recipe: Annotated[
        str | None, Option("--recipe", metavar="NAME", help=f"Train and score: {research.RECIPE_HELP}")
    ] = None,
    protocol: Annotated[
        ProtocolChoice | None,
        Option("--protocol", case_sensitive=False, help="How --recipe divides speakers.  [default: loso]"),
    ] = None,
    folds: Annotated[
        int | None, Option("--folds", metavar="N", min=2, help="For speaker-folds.  [default: 5; RAVDESS 6]")
    ] = None,
    test: Annotated[
        Path | None, Option("--test", metavar="DATA", help="Train --recipe on DATA, and score it on this.")
    ] = None,
    settings: research.Set = None,
    ablations: Annotated[
        bool, Option("--ablations", help="Also score each of the recipe's ablations.")
    ] = False,
    labels: research.Labels = "",
    targets: research.Targets = "",
    split: research.Split = "",
    include_training_speakers: Annotated[
        bool, Option("--include-training-speakers", help="Also score speakers that --model was trained on.")
    ] = False,
    json: Annotated[bool, Option("--json", help="Print the figures as one line of JSON.")] = False,
    predictions: Annotated[
        Path | None, Option("--predictions", metavar="FILE.csv", help="Save each clip's prediction.")
    ] = None,
    plots: Annotated[Path | None, Option("--plots", metavar="DIR", help="Save plots as PNG files.")] = None,
    overwrite: options.Overwrite = False,
    seed: research.Seed = 0,
    speakers: options.Speakers = "auto",
    baseline: options.Baseline = None,
    device: options.Device = options.DeviceChoice.auto,
    jobs: research.Jobs = None,
    scheduler: research.Scheduler = None,
) -> None:
    """Score a model, or cross-validate a recipe, on speakers unseen in training.

    With --model, a manifest's test split is the default. Data without labels gives the share of speech
    time for each emotion.
    """
    if (model is None) == (recipe is None):
        raise BadParameter("give either --model default|fast|DIR or --recipe NAME")
    if model is not None and (protocol or folds or test or settings or ablations):
        raise BadParameter("--protocol, --folds, --test, --set and --ablations go with --recipe, not --model")
    if recipe is not None and include_training_speakers:
        raise BadParameter("--include-training-speakers goes with --model, not --recipe")
    recipe, overrides = recipe and research.parse_recipe(recipe), research.parse_settings(settings)
    protocol = _checked_protocol(protocol, folds, test)
    speaker_count, baselines = options.parse_speakers(speakers), options.parse_baseline(baseline)
    if protocol is ProtocolChoice.MOTIF and (speaker_count, baselines) != ("auto", "auto"):
        raise BadParameter(
            "--speakers and --baseline set up a monitor, which the motif protocol does not use"
        )
    if recipe is not None or plots:
        require_extra("train", "evaluate --plots" if recipe is None else "evaluate --recipe")
    _check_outputs(predictions, plots, overwrite, inputs=[data, test])

    from ...stream.options import StreamOptions
    from ...train.evaluate.bundle import evaluate_model
    from ...train.training import Data
    from ..ui.progress_bars import print_skipped, shown_run
    from ..ui.score_tables import print_summary

    choice = Data(data, *map(research.parse_names, (split, labels, targets)))
    stream_options = StreamOptions(speakers=speaker_count, baseline=baselines)
    with shown_run(seed, device.value, jobs, scheduler) as run:
        if recipe is None:
            evaluation = evaluate_model(
                choice, str(model), run, stream_options, include_training_speakers=include_training_speakers
            )
        else:
            from ...train.evaluate.cross_validation import Plan, evaluate_recipe

            plan = Plan(protocol.value, folds, test, ablations)
            evaluation = evaluate_recipe(choice, recipe, plan, overrides, run, stream_options)
    print_skipped(evaluation.summary.unreadable)
    print_summary(evaluation.summary, as_json=json)
    if predictions:
        from ...train.evaluate.predictions_csv import write_predictions

        write_predictions(predictions, evaluation)
    if plots:
        from ...train.evaluate.plots import save_plots

        save_plots(plots, evaluation)


def _checked_protocol(
    protocol: ProtocolChoice | None, folds: int | None, test: Path | None
) -> ProtocolChoice:
    implied = ProtocolChoice.SPLIT if test else ProtocolChoice.SPEAKER_FOLDS if folds else ProtocolChoice.LOSO
    protocol = protocol or implied
    if folds and protocol is not ProtocolChoice.SPEAKER_FOLDS:
        raise BadParameter("--folds goes with --protocol speaker-folds")
    if test and protocol not in (ProtocolChoice.SPLIT, ProtocolChoice.MOTIF):
        raise BadParameter(f"--test replaces the folds of {protocol}: omit --protocol")
    return protocol


def _check_outputs(
    predictions: Path | None, plots: Path | None, overwrite: bool, inputs: list[Path | None]
) -> None:
    """Refuse now what would otherwise fail, or lose a file, after the long work."""
    from ...stream.formats.writer import check_output

    if predictions and predictions.exists():
        lists = [path / "manifest.csv" if path.is_dir() else path for path in inputs if path]
        if any(path.exists() and predictions.samefile(path) for path in lists):
            raise TonegraphError(f"{predictions} is the data being scored: choose another --predictions")
    if predictions:
        check_output(predictions, overwrite)
    if plots:
        if plots.is_file():
            raise TonegraphError(f"{plots} is a file: give --plots a folder")
        for name in _PLOTS:
            check_output(plots / name, overwrite)
