"""Fit the shipped speaker network's calibration: `python -m tonegraph.train.speaker.calibrate DATA`."""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from ...models.speaker.calibration import CALIBRATION, Calibration, Thresholds
from ..shipped.corpora import load_conditions
from .conversations import PLAN, Conversation, conversations, meetings
from .corpora import CORPUS_SHARES, load_speech
from .likelihood import fit_coefficients
from .simulation import Outcome, simulate

# The step by which each threshold is searched.
_TRACKING = {
    "new_voice": 0.5,
    "same_voice": 0.5,
    "change": 1.0,
    "known_change": 0.25,
    "pause": 1.0,
    "patience": 0.4,
    "early_margin": 1.0,
    "continuity": 0.5,
}
_NAMING = {"name": 0.5, "sure": 0.5}
# Costs, against a wrong id on all of a conversation's speech, or a name that its owner never gets.
_UPDATE_COST, _ID_COST, _CUT_COST, _WRONG_NAME_COST = 0.25, 0.05, 0.2, 10.0
# Real talk is mostly calm, and seldom changes its emotion with every sentence as the acted conversations do.
_WEIGHTS = {"ordinary": 3.0, "meetings": 6.0}


def load_conversations(data: Path) -> list[Conversation]:
    """Of validation speakers. AESDD and the meetings count as such."""
    clips = load_speech(data, list(PLAN), "validation", 1) + load_speech(data, ["aesdd"], "test", 1, every=3)
    return [*conversations(clips, load_conditions(data)), *meetings(data / "meetings")]


def calibrate(talks: Sequence[Conversation], start: Thresholds) -> Calibration:
    """Coefficients come from the corpora that may be trained on; the rest help to choose thresholds."""
    slopes, offsets = (
        fit_coefficients([talk for talk in talks if talk.corpus in CORPUS_SHARES]).round(4).tolist()
    )

    def outcomes(thresholds: Thresholds, chosen: Sequence[Conversation], **how: bool) -> list[Outcome]:
        calibration = Calibration(tuple(slopes), tuple(offsets), thresholds)
        return [simulate(talk, calibration, **how) for talk in chosen]

    turns = [talk for talk in talks if talk.kind == "turns"]
    named = [talk for talk in talks if talk.profiles]
    best = _descend(start, _TRACKING, lambda t: tracking_cost(talks, outcomes(t, talks)))
    best = _descend(
        best, {"counted_new_voice": 0.5}, lambda t: tracking_cost(turns, outcomes(t, turns, counted=True))
    )
    best = _descend(
        best, {"hindsight": 0.5}, lambda t: tracking_cost(talks, outcomes(t, talks, hindsight=True))
    )
    best = _descend(best, _NAMING, lambda t: _naming_cost(named, outcomes(t, named, profiles=True)))
    return Calibration(tuple(slopes), tuple(offsets), best)


def tracking_cost(talks: Sequence[Conversation], outcomes: list[Outcome]) -> float:
    """The mean over conversations."""
    costs = np.array([outcome[:4] for outcome in outcomes]) @ (1, _UPDATE_COST, _ID_COST, _CUT_COST)
    return float(np.average(costs, weights=[_WEIGHTS.get(talk.corpus, 1) for talk in talks]))


def report(talks: Sequence[Conversation], calibration: Calibration, **how: bool) -> None:
    """Print how each kind of conversation went."""
    kinds = defaultdict(list)
    for talk in talks:
        kinds[talk.corpus, talk.kind].append(simulate(talk, calibration, **how))
    print(how, "wrong %, in updates, extra ids, needless cuts %, names")
    for kind, outcomes in kinds.items():
        means = np.mean([outcome[:4] for outcome in outcomes], 0) * (100, 100, 1, 100)
        print(*kind, *means.round(1), dict(sum((outcome.named for outcome in outcomes), Counter())))


def _naming_cost(talks: Sequence[Conversation], outcomes: list[Outcome]) -> float:
    counts = [[outcome.named[key] for key in ("right", "owner", "wrong", "stranger")] for outcome in outcomes]
    right, owner, wrong, stranger = np.average(counts, 0, [_WEIGHTS.get(talk.corpus, 1) for talk in talks])
    return float(1 - right / owner + _WRONG_NAME_COST * wrong / stranger)


def _descend(best: Thresholds, steps: dict[str, float], cost: Callable[[Thresholds], float]) -> Thresholds:
    """Move one threshold at a time while that helps, and go round twice."""
    cost = cache(cost)
    for name, step in [*steps.items()] * 2:
        for move in (step, -step):
            while (
                cost(trial := replace(best, **{name: round(getattr(best, name) + move, 2)}))
                < cost(best) - 3e-4
            ):
                best = trial
        print(name, getattr(best, name), f"cost {cost(best):.4f}", flush=True)
    return best


if __name__ == "__main__":
    validation = load_conversations(Path(sys.argv[1]))
    fitted = calibrate(validation, Thresholds())
    CALIBRATION.write_bytes(msgspec.json.format(msgspec.json.encode(fitted)) + b"\n")
    report(validation, fitted, profiles=True)
