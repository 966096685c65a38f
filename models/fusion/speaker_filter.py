"""A Bayesian filter that tells a speaker's usual voice from their emotion, one utterance after another.

An utterance is a point: the speaker's offset, plus its label's mean at some intensity, plus noise. Labels
follow a sticky chain in which most talk is calm. The filter keeps a Kalman estimate of the offset for each
label that the last utterance may have had (generalised pseudo-Bayes of order two). Points are in
coordinates where the noise is 1 and both it and the offsets are uncorrelated.
"""

import numpy as np

from ...core.arrays import Array
from ...core.kernels import kernel, zeros
from ..bundle.settings import FilterSettings
from ..interface import Adaptation, Verdict

# A profile was recorded on another day, so each of its utterances says less than one of today's.
_PROFILE_NOISE = 2.0
_DISTANCE_UTTERANCES = 3
# A voice's own noise follows about this many calm utterances, within this factor of the usual.
_NOISE_UTTERANCES, _NOISE_RANGE = 10, 4.0


class FilterPrior:
    """What holds for every speaker. `means` is (labels, axes), and `spread` the offsets' variance."""

    def __init__(self, settings: FilterSettings, means: Array, spread: Array) -> None:
        self.settings, labels = settings, len(means)
        is_calm = np.arange(labels) == settings.calm
        self.shares = np.where(is_calm, settings.calm_share, (1 - settings.calm_share) / (labels - 1))
        self.transitions = settings.stay * np.eye(labels) + (1 - settings.stay) * self.shares
        self.to_calm = np.tile(is_calm + 1e-30, (labels, 1))
        self.means = means.astype(float)[:, None] * np.array([[settings.mild], [settings.strong]])
        # A mild emotion varies no more than calm does.
        self.noises = np.where(np.outer(~is_calm, (0, 1)), settings.emotion_noise, settings.calm_noise)
        self.spread = spread.astype(float) * settings.offset_variance

    def noise_for(self, hops: Array) -> Array:
        """How much noisier than usual so short an utterance is."""
        return 1 + self.settings.short_hops / hops


class SpeakerFilter(Adaptation):
    """One speaker. A verdict's evidence is its point. Unless it `learns`, only calm speech moves it."""

    def __init__(self, prior: FilterPrior, *, learns: bool) -> None:
        self._prior, self._learns = prior, learns
        self._calibrated, self._utterances, self._recent = False, 0, np.zeros(len(prior.spread))
        # How much this voice varies while calm, beside most; and how many utterances that rests on.
        self._noise_scale, self._noise_count = 1.0, 0.0
        self._restart(np.zeros(len(prior.spread)), prior.spread)

    @property
    def baseline(self) -> str:
        """`none`, `auto` or `calibrated`: what the next estimate will rest on."""
        return "calibrated" if self._calibrated else "auto" if self._settled else "none"

    @property
    def settled(self) -> float:
        """The share of a stranger's uncertainty about the offset that is gone."""
        return self._settled

    @property
    def distance(self) -> float | None:
        """How far the last few utterances lie from the usual voice, in standard deviations."""
        if self._utterances < _DISTANCE_UTTERANCES:
            return None
        return float(np.sqrt(np.mean((self._recent - self.offset) ** 2)))

    def log_probabilities(self, points: Array, hops: Array) -> Array:
        """(points, labels), each as if it were the next utterance. It learns nothing from them."""
        noises = self._noise_scale * self._prior.noise_for(hops)
        return self._step(points, noises, self._prior.transitions, False)[0]

    def learn(self, verdict: Verdict) -> None:
        """Take a finished utterance of unknown emotion."""
        if self._learns:
            self._take(verdict, self._prior.transitions, 1.0, self._prior.settings.drift)
            self._utterances += 1
            share = 1 / min(self._utterances, _DISTANCE_UTTERANCES)
            self._recent = self._recent + share * (verdict.evidence - self._recent)

    def learn_calm(self, verdict: Verdict) -> None:
        """Take an utterance that is known to be calm."""
        self._calibrated = True
        self._take(verdict, self._prior.to_calm, _PROFILE_NOISE, 0.0)
        self._restart(self.offset, self._variance)

    def learn_in_hindsight(self, verdicts: list[Verdict]) -> None:
        """Take all that the speaker is going to say. Their last label says nothing of their first."""
        if self._learns and verdicts:
            for verdict in verdicts:
                self._take(verdict, self._prior.transitions, 1.0, 0.0)
            self._restart(self.offset, self._variance)

    def _take(self, verdict: Verdict, transitions: Array, noise: float, drift: float) -> None:
        noises = noise * self._noise_scale * self._prior.noise_for(np.array([verdict.hops]))
        logs, offsets, variances = self._step(verdict.evidence[None], noises, transitions, True)
        if transitions is not self._prior.to_calm:
            self._learn_noise(verdict.evidence, noises[0], np.exp(logs[0, self._prior.settings.calm]))
        self._hold(np.exp(logs[0]), offsets, variances + drift * (self._prior.spread - variances))

    def _learn_noise(self, point: Array, scale: float, calm: float) -> None:
        """A step of EM for Student's scale, by as much as the utterance is `calm` and the offset known."""
        settings = self._prior.settings
        noise, axes = scale * settings.calm_noise, len(point)
        known = noise / (noise + self._variance)
        distance = float((point - self.offset) ** 2 @ known) / noise
        ratio = distance / axes * (settings.tails + axes) / (settings.tails + distance)
        weight = calm * float(known.mean())
        self._noise_count = min(self._noise_count + weight, _NOISE_UTTERANCES)
        factor = 1 + (ratio - 1) * weight / (settings.noise_prior + self._noise_count)
        self._noise_scale = min(max(self._noise_scale * factor, 1 / _NOISE_RANGE), _NOISE_RANGE)

    def _restart(self, offset: Array, variance: Array) -> None:
        shares = self._prior.shares
        self._hold(shares, np.tile(offset, (len(shares), 1)), np.tile(variance, (len(shares), 1)))

    def _hold(self, weights: Array, offsets: Array, variances: Array) -> None:
        self._weights, self._offsets, self._variances = weights, offsets, variances
        self.offset = weights @ offsets
        self._variance = weights @ (variances + (offsets - self.offset) ** 2)
        self._settled = round(max(1 - float(self._variance.sum() / self._prior.spread.sum()), 0.0), 6)

    def _step(
        self, points: Array, noises: Array, transitions: Array, learns: bool
    ) -> tuple[Array, Array, Array]:
        prior, state = self._prior, (self._weights, self._offsets, self._variances)
        return _step(
            points, noises, *state, transitions, prior.means, prior.noises, prior.settings.tails, learns
        )


@kernel(fastmath=True)
def _step(
    points: Array,
    lengths: Array,
    weights: Array,
    offsets: Array,
    variances: Array,
    transitions: Array,
    means: Array,
    noises: Array,
    tails: float,
    learns: bool,
) -> tuple[Array, Array, Array]:
    labels, levels, axes = means.shape
    logs = zeros((len(points), labels), np.float64)
    firsts, seconds = zeros((labels, axes), np.float64), zeros((labels, axes), np.float64)
    for row in range(len(points)):
        total = 0.0
        for label in range(labels):
            mass = 0.0
            for last in range(labels):
                chance = (weights[last] + 1e-30) * transitions[last, label]
                for level in range(levels):
                    noise, distance, volume = noises[label, level] * lengths[row], 0.0, 1.0
                    for a in range(axes):
                        volume *= variances[last, a] + noise
                        error = points[row, a] - offsets[last, a] - means[label, level, a]
                        distance += error * error / (variances[last, a] + noise)
                    # Student's t: a cough is unlikely under every label, and moves the offset little.
                    density = np.exp(-(tails + axes) / 2 * np.log(1 + distance / tails)) / np.sqrt(volume)
                    weight = chance * density + 1e-300
                    mass += weight
                    for a in range(axes if learns else 0):
                        variance = variances[last, a]
                        gain = variance / (variance + noise * max((tails + distance) / (tails + axes), 1.0))
                        error = points[row, a] - offsets[last, a] - means[label, level, a]
                        moved = offsets[last, a] + gain * error
                        firsts[label, a] += weight * moved
                        seconds[label, a] += weight * (moved * moved + (1 - gain) * variance)
            for a in range(axes if learns else 0):
                firsts[label, a] /= mass
                seconds[label, a] = seconds[label, a] / mass - firsts[label, a] ** 2
            logs[row, label] = np.log(mass)
            total += mass
        for label in range(labels):
            logs[row, label] -= np.log(total)
    return logs, firsts, seconds
