"""Fitting the head that `train --from` puts on a model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.errors import TonegraphError
from ..core.timing import RATE
from ..models.adapted import FLOOR, NEIGHBOURS, Head, likeness, padded, unit_length, with_head
from ..models.bundle.format import Bundle
from ..stream.events import Utterance
from ..stream.monitor import Monitor
from .data.cache import cache_folder, content_key, load_arrays, save_arrays
from .data.clip import Clip
from .data.selection import labels_of
from .recipe import Run

# Thousands of verdicts left standing would drown a few corrections.
MAX_UNCORRECTED = 300
# Every hop is compared with each.
MAX_EXAMPLES = 400
# A label that no clip has is half as well kept once the user has overruled so many sure verdicts of it.
OVERRULED_CLIPS = 5


class HeadSettings(NamedTuple):
    """benchmarks/adapting_settings.py compares them on validation speakers."""

    # Of the prior on the weights.
    variance: float = 3.0
    # The correction begins and is whole at these percentiles of the clips' likeness to other speakers' clips.
    percentiles: tuple[float, float] = (10, 50)


class Utterances(NamedTuple):
    """A row for each utterance: the base model's output, and its clip's label and speaker."""

    probabilities: Array
    embeddings: Array
    weights: Array
    labels: Array
    speakers: Array


def adapt(base: Bundle, clips: Sequence[Clip], run: Run) -> Bundle:
    """The base model with a head that is fitted to the clips' labels."""
    random = np.random.default_rng(run.seed)
    uncorrected = [clip for clip in clips if clip.corrected is False]
    dropped = {uncorrected[at] for at in random.permutation(len(uncorrected))[MAX_UNCORRECTED:]}
    labels = list(dict.fromkeys([*base.manifest.labels, *labels_of(clips)]))
    found = analyse_clips(
        Monitor(base, device=run.device), [c for c in clips if c not in dropped], labels, run
    )
    return with_head(base, fit_head(found, len(labels), HeadSettings(), random), labels)


def analyse_clips(monitor: Monitor, clips: Sequence[Clip], labels: list[str], run: Run) -> Utterances:
    """Each clip from fresh state, through the monitor. Its utterances share a weight of 1."""
    parts = []
    for clip in run.track(clips, "Analysing"):
        cached = (
            cache_folder()
            / "features"
            / f"adapt-{monitor.identity.hash}"
            / f"{content_key(clip)}.safetensors"
        )
        if (arrays := load_arrays(cached)) is None:
            events = monitor.analyse(clip.audio(), sample_rate=RATE, features=True)
            spoken = [event for event in events if isinstance(event, Utterance)]
            arrays = {
                "probabilities": np.array([list(one.probabilities.values()) for one in spoken]),
                "embeddings": np.array([one.embedding for one in spoken], np.float32),
                "seconds": np.array([one.end - one.start for one in spoken]),
            }
            save_arrays(cached, arrays)
        if count := len(seconds := arrays["seconds"]):
            who = [labels.index(clip.label or "")] * count, [clip.speaker] * count
            parts.append((arrays["probabilities"], arrays["embeddings"], seconds / seconds.sum(), *who))
    if not parts:
        raise TonegraphError("no speech was found in the clips: check the recordings and their times")
    if len(parts) < len(clips):
        run.note("No speech was found in some clips, so they teach nothing.")
    return Utterances(*map(np.concatenate, zip(*parts, strict=True)))


def fit_head(found: Utterances, labels: int, settings: HeadSettings, random: np.random.Generator) -> Head:
    """Multinomial logistic regression, with the base model's log-probabilities as an offset."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    units = unit_length(found.embeddings.astype(np.float64))
    offsets, truth = np.log(padded(found.probabilities, labels) + FLOOR), np.eye(labels)[found.labels]
    # Centred and scaled, so that the prior means the same for any model's embedding.
    centre = units.mean(axis=0)
    scale = 1 / max(np.sqrt(((units - centre) ** 2).sum(axis=1).mean()), 1e-3)
    inputs = np.c_[(units - centre) * scale, np.ones(len(units))]

    def loss(flat: Array) -> tuple[float, Array]:
        logs = log_softmax(offsets + inputs @ flat.reshape(-1, labels), axis=1)
        gradient = inputs.T @ (found.weights[:, None] * (np.exp(logs) - truth))
        penalty = flat @ flat / (2 * settings.variance)
        return penalty - found.weights @ (truth * logs).sum(
            axis=1
        ), gradient.ravel() + flat / settings.variance

    fitted = minimize(loss, np.zeros(inputs.shape[1] * labels), jac=True, method="L-BFGS-B").x.reshape(
        -1, labels
    )
    weights = fitted[:-1] * scale
    chosen = random.permutation(len(units))[:MAX_EXAMPLES]
    likeness_range = _likeness_range(units[chosen], found.speakers[chosen], settings)
    lacking = ~np.isin(np.arange(found.probabilities.shape[1]), found.labels)
    overruled = found.weights @ found.probabilities**2
    kept = lacking / (1 + overruled / OVERRULED_CLIPS)
    return Head(weights, fitted[-1] - centre @ weights, units[chosen], likeness_range, kept)


def _likeness_range(units: Array, speakers: Array, settings: HeadSettings) -> Array:
    """How like the examples a new speaker's clip is, in recordings of the same kind."""
    cosines, others = units @ units.T, speakers[:, None] != speakers
    if others.sum(axis=1).min() >= NEIGHBOURS:
        scores = likeness(np.where(others, cosines, -1))
    else:
        # One speaker's nearest clips are far closer than a stranger's would be, so take their typical one.
        scores = np.median(cosines, axis=1)
    low, high = np.percentile(scores, settings.percentiles)
    return np.array([min(low, high - 0.01), high])
