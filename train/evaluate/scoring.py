"""What a model makes of one clip, heard from fresh state through the pipeline that `live` uses."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import msgspec
import numpy as np

from ...core.arrays import Array
from ...core.errors import TonegraphError
from ...core.timing import RATE
from ...models.bundle.format import Bundle
from ...models.interface import Prediction
from ...stream.events import UNCERTAIN, Event, Update, Utterance
from ...stream.monitor import Monitor
from ...stream.options import StreamOptions
from ...stream.replay.model_choice import ModelChoice
from ...stream.replay.parallel import run_each
from ..data.clip import TRACE_STEP_S, Clip
from ..data.extraction import problem_with
from ..data.target_ranges import ranges_of, unscale
from ..recipe import Run

# Takes and returns mono float32 at 16 kHz.
Transform = Callable[[Array], Array]
_BLOCK = 10 * RATE


class Score(msgspec.Struct):
    """A model's result for one clip. Without an utterance, `probabilities` is empty."""

    probabilities: dict[str, float] = {}
    models: dict[str, dict[str, float]] = {}
    # On the scale of the model's training ratings; the middle of it where nothing was heard.
    dimensions: dict[str, float] = {}
    traces: dict[str, list[float]] = {}
    # The rest is known only for clips heard by a Monitor.
    utterances: int | None = None
    uncertain: int = 0
    seconds_by_emotion: dict[str, float] = {}
    seconds_by_most_probable: dict[str, float] = {}


def score_clip(
    monitor: Monitor, clip: Clip, options: StreamOptions | None = None, transform: Transform | None = None
) -> Score:
    """Hear a clip, after `transform` if given. Raises TonegraphError if it is unreadable."""
    options = options or StreamOptions()
    samples = transform(clip.audio()) if transform else clip.audio()
    stream = monitor.stream(RATE, **options.keywords())
    events = [
        e for start in range(0, len(samples), _BLOCK) for e in stream.push(samples[start : start + _BLOCK])
    ]
    return score_events([*events, *stream.flush()], clip, monitor.bundle)


def score_clips(
    model: Monitor | ModelChoice, clips: Sequence[Clip], options: StreamOptions, run: Run
) -> tuple[dict[Clip, Score], list[str]]:
    """The readable clips' scores, and why each other was skipped.

    Workers share the clips out as `run` says, if they can load the model: that is, for a `ModelChoice`.
    """
    # A wrong baseline or speaker count is one error, not one for each clip.
    _loaded(model).stream(RATE, **options.keywords())
    numbered = list(enumerate(clips))
    workers = (run.jobs, run.scheduler) if isinstance(model, ModelChoice) else (1, None)
    results = run_each(partial(_score_numbered, model, options), numbered, *workers)
    found = {index: result for (index, _), result in run.track(results, "Scoring", len(clips))}
    pairs = [(clip, found[index]) for index, clip in numbered]
    scores = {clip: result for clip, result in pairs if isinstance(result, Score)}
    return scores, [
        problem_with(clip, result) for clip, result in pairs if isinstance(result, TonegraphError)
    ]


def score_events(events: Sequence[Event], clip: Clip, bundle: Bundle) -> Score:
    """Average a clip's utterances, weighted by duration."""
    utterances = [event for event in events if isinstance(event, Utterance)]
    weights = [max(utterance.end - utterance.start, 1e-6) for utterance in utterances]
    by_emotion: Counter[str] = Counter()
    by_most_probable: Counter[str] = Counter()
    for utterance, weight in zip(utterances, weights, strict=True):
        if utterance.probabilities and utterance.emotion:
            by_emotion.update({utterance.emotion: weight})
            by_most_probable.update(
                {max(utterance.probabilities, key=utterance.probabilities.__getitem__): weight}
            )
    ranges, targets = ranges_of(bundle), bundle.manifest.targets
    dimensions = _mean((utterance.dimensions for utterance in utterances), weights)
    return Score(
        probabilities=_mean((utterance.probabilities for utterance in utterances), weights),
        models={
            name: _mean(
                (u.models[name].probabilities if name in u.models else {} for u in utterances), weights
            )
            for name in sorted({name for utterance in utterances for name in utterance.models})
        },
        dimensions={name: unscale(name, dimensions.get(name, 0.0), ranges) for name in targets},
        traces={
            name: unscale(name, _held_updates(events, name, len(trace)), ranges).tolist()
            for name, trace in clip.traces.items()
            if name in targets
        },
        utterances=len(utterances),
        uncertain=sum(utterance.emotion == UNCERTAIN for utterance in utterances),
        seconds_by_emotion=dict(by_emotion),
        seconds_by_most_probable=dict(by_most_probable),
    )


def score_prediction(prediction: Prediction | None, clip: Clip, bundle: Bundle) -> Score:
    """The score for what a recipe predicted from a clip's features."""
    labels, targets, ranges = bundle.manifest.labels, bundle.manifest.targets, ranges_of(bundle)
    if prediction is None:
        return score_events([], clip, bundle)
    steps = np.atleast_2d(prediction.dimensions).astype(np.float64)
    courses = {name: unscale(name, steps[:, column], ranges) for column, name in enumerate(targets)}
    return Score(
        probabilities=dict(zip(labels, prediction.probabilities.tolist(), strict=True)),
        models={name: dict(zip(labels, p.tolist(), strict=True)) for name, p in prediction.by_model.items()},
        dimensions={name: float(course.mean()) for name, course in courses.items()},
        traces={
            name: courses[name][np.minimum(np.arange(len(trace)), len(steps) - 1)].tolist()
            for name, trace in clip.traces.items()
            if name in courses
        },
    )


def _mean(rows: Iterable[dict[str, float]], weights: Sequence[float]) -> dict[str, float]:
    sums: dict[str, float] = {}
    total = 0.0
    for row, weight in zip(rows, weights, strict=True):
        total += weight if row else 0
        for name, value in row.items():
            sums[name] = sums.get(name, 0.0) + weight * value
    return {name: value / total for name, value in sums.items()}


def _held_updates(events: Sequence[Event], target: str, steps: int) -> Array:
    """Each step takes the newest update that has begun by then, so pauses hold the last estimate."""
    updates = [event for event in events if isinstance(event, Update) and target in event.dimensions]
    values = np.array([0.0] + [update.dimensions[target] for update in updates])
    times = (np.arange(steps) + 0.5) * TRACE_STEP_S
    return values[np.searchsorted([update.start for update in updates], times)]


def _score_numbered(model: Monitor | ModelChoice, options: StreamOptions, item: tuple[int, Clip]) -> Score:
    return score_clip(_loaded(model), item[1], options)


def _loaded(model: Monitor | ModelChoice) -> Monitor:
    return model.load() if isinstance(model, ModelChoice) else model
