"""A first pass over a recording learns its voices and their usual sound, for the second to start with."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.grouping import group, match
from ...core.voiceprint import HOPS
from ...models.interface import Verdict
from ...models.speaker.calibration import Calibration
from .clustering import NEW_VOICE_HOPS
from .roster import Roster
from .state import Speaker

# Grouping takes cubic time, so a long recording is grouped in stretches, and then their groups are.
_STRETCH = 200
_REFINEMENTS = 3


class SurveyedUtterance(NamedTuple):
    """What the first pass keeps of an utterance."""

    voiceprint: Array
    channels: int
    verdict: Verdict


@dataclass
class Survey:
    """Filled by a stream that is given it as `survey`, and read by one that is given it as `hindsight`."""

    # For each set of speakers: one, or with split channels, one for each.
    tracked: list[list[SurveyedUtterance]] = field(default_factory=list)
    # The verdicts of speakers whom the user's segments name.
    named: dict[str, list[Verdict]] = field(default_factory=dict)


def known_roster(
    utterances: list[SurveyedUtterance],
    calibration: Calibration,
    make_speaker: Callable[[], Speaker],
    count: int | None,
) -> Roster:
    """The people who said these, each knowing their usual sound."""
    voiceprints = np.array([utterance.voiceprint for utterance in utterances])
    channels = np.array([utterance.channels for utterance in utterances])
    owners = find_speakers(voiceprints, channels, calibration, count)
    sums, masks = _totals(voiceprints, channels, owners)
    roster = Roster(calibration, [make_speaker() for _ in sums], sums)
    roster.channels = masks
    for number, speaker in enumerate(roster.speakers):
        speaker.learn_in_hindsight([utterances[index].verdict for index in np.flatnonzero(owners == number)])
    return roster


def find_speakers(voiceprints: Array, channels: Array, calibration: Calibration, count: int | None) -> Array:
    """Each utterance's speaker, numbered from 0."""
    thresholds, coefficients = calibration.thresholds, calibration.coefficients
    threshold = thresholds.counted_new_voice if count else thresholds.hindsight
    telling = voiceprints[:, HOPS] >= min(NEW_VOICE_HOPS, voiceprints[:, HOPS].max())
    sums, masks = voiceprints[telling], channels[telling]
    while len(sums) > _STRETCH:
        parts = [
            _grouped(sums[first:][:_STRETCH], masks[first:][:_STRETCH], coefficients, 0.0, _STRETCH)
            for first in range(0, len(sums), _STRETCH)
        ]
        before, (sums, masks) = len(sums), map(np.concatenate, zip(*parts, strict=True))
        if len(sums) > before / 2:
            break
    for _ in range(_REFINEMENTS):
        sums, masks = _grouped(sums, masks, coefficients, threshold, count or len(sums))
        kept = np.argsort(-sums[:, HOPS], kind="stable")[:count]
        scores = [match(voiceprints, channels, sums[row], masks[row], coefficients) for row in kept]
        owners: Array = np.unique(np.argmax(scores, 0), return_inverse=True)[1]
        sums, masks = _totals(voiceprints, channels, owners)
    return owners


def _grouped(
    sums: Array, masks: Array, coefficients: Array, threshold: float, most: int
) -> tuple[Array, Array]:
    firsts = np.unique(group(sums, masks, coefficients, threshold, most))
    return sums[firsts], masks[firsts]


def _totals(voiceprints: Array, channels: Array, owners: Array) -> tuple[Array, Array]:
    """Each owner's voiceprint, and the channels of their first utterance."""
    sums = np.zeros((owners.max() + 1, voiceprints.shape[1]), np.float32)
    np.add.at(sums, owners, voiceprints)
    return sums, channels[np.unique(owners, return_index=True)[1]]
