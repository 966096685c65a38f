"""What makes the speaker network's scores mean something. `train.speaker.calibrate` fits it all."""

import functools
from pathlib import Path

import msgspec
import numpy as np

from ...core.arrays import Array

CALIBRATION = Path(__file__).with_name("calibration.json")


class Thresholds(msgspec.Struct, frozen=True):
    """Log-likelihood ratios of one person against two, in nats."""

    # Utterances, and groups of them, are joined above this.
    same_voice: float = -1.0
    # A group gets an id of its own if it is below this against everyone known. With a count it is easier.
    new_voice: float = -3.0
    counted_new_voice: float = -1.0
    # That falls by this much for each e-fold of the utterances since anyone was new.
    patience: float = 0.7
    # An utterance that is still open must be this much further below.
    early_margin: float = 3.0
    # Added for the person who spoke last.
    continuity: float = 0.5
    # A run of speech is cut where its sides are below `change`. A pause there takes up to `pause` off them,
    # and so does `known_change` times the gain from their being two known voices.
    change: float = -4.0
    pause: float = 1.5
    known_change: float = 0.5
    # A speaker takes a profile's name above `name`, and each of their events shows it above `sure`.
    name: float = 3.0
    sure: float = 1.0
    # With hindsight, groups are joined above this.
    hindsight: float = -3.0


class Calibration(msgspec.Struct, frozen=True, dict=True):
    """`slopes` and `offsets` are those of `core.voiceprint.same_voice`."""

    slopes: tuple[float, ...]
    offsets: tuple[float, ...]
    thresholds: Thresholds

    @functools.cached_property
    def coefficients(self) -> Array:
        """As the kernels take them."""
        return np.array((self.slopes, self.offsets))


@functools.cache
def shipped_calibration() -> Calibration:
    """That of the shipped network."""
    return msgspec.json.decode(CALIBRATION.read_bytes(), type=Calibration)
