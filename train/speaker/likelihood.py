"""Fitting the log-likelihood ratio of one person against two."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from ...core.arrays import Array
from ...core.voiceprint import circumstances, cosine, utterance_voiceprint
from .conversations import Conversation

_TRIALS = {"turns": 200, "long": 3000, "angry": 30, "calm": 60}


def fit_coefficients(talks: Sequence[Conversation]) -> Array:
    """Slopes and offsets, by logistic regression with both answers equally likely."""
    random = np.random.default_rng(0)
    rows, answers = [], []
    for a, b, same in (trial for talk in talks for trial in trials(talk, random)):
        rows.append(np.outer((cosine(a, b), 1), circumstances(a, b)).ravel())
        answers.append(same)
    regression = LogisticRegression(
        alpha=1 / 30, fit_intercept=False, class_weight="balanced", solver="newton-cholesky"
    )
    coefficients: Array = regression.fit(rows, answers).coef_.reshape(2, -1)
    return coefficients


def trials(talk: Conversation, random: np.random.Generator) -> Iterator[tuple[Array, Array, bool]]:
    """Pairs of voiceprints that share no turn: from the start of an utterance up to many whole ones."""
    voiceprints, numbers = map(np.concatenate, zip(*talk.runs, strict=True))
    people = defaultdict(list)
    for number, turn in enumerate(talk.turns):
        if np.count_nonzero(numbers == number) >= 2:
            people[turn.speaker].append(number)

    def draw(choices: list[int], most: int) -> tuple[Array, list[int]]:
        choices = random.permutation(choices).tolist()
        if random.random() < 0.5:
            choices = [n for n in choices if talk.turns[n].label == talk.turns[choices[0]].label]
        chosen = choices[: int((most + 1) ** random.random() ** 1.5)]
        parts = [voiceprints[numbers == number] for number in chosen]
        if len(parts) == 1 and random.random() < 0.4:
            parts = [parts[0][: random.integers(2, len(parts[0]) + 1)]]
        return np.sum([utterance_voiceprint(part.sum(0)) for part in parts], 0), chosen

    for _ in range(_TRIALS[talk.kind] if people else 0):
        first, second = (list(people.values())[index] for index in random.integers(len(people), size=2))
        a, used = draw(first, max(len(first) - 1, 1))
        if rest := [number for number in second if number not in used]:
            yield a, draw(rest, len(rest))[0], first is second
