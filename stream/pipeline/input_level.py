"""The input's level, and whether there is a signal at all."""

import math

import numpy as np

from ...core.arrays import Array
from ...core.meter import measure_hops
from ...core.timing import HOP, HOP_S
from .pending import PendingStatus

SILENCE_DB = -120.0
_NO_SIGNAL_HOPS = 10
_CLIPPED_SAMPLES = 8
_SILENT = "the input is digital silence"
# A hop this far above full scale shows floats that nothing limits.
_UNLIMITED_DB = 6.0


class InputLevel:
    """Judged at the end of each hop, so block size changes nothing."""

    def __init__(self) -> None:
        self.level_db: float | None = None
        self.clipping = False
        self._partial = np.zeros(2)
        self._silent_hops = self._clipped_hops = 0
        self._limited = True

    @property
    def clipped_s(self) -> float:
        """The length of all the hops that have clipped."""
        return round(self._clipped_hops * HOP_S, 1)

    def push(self, frames: Array, position: int) -> list[PendingStatus]:
        """Take (frames, channels) that begin at sample `position`."""
        notices = []
        at = position - position % HOP
        for power, clipped in measure_hops(frames.ravel(), frames.shape[1], position, self._partial).tolist():
            at += HOP
            self.level_db = round(max(10 * math.log10(power / frames.shape[1] + 1e-30), SILENCE_DB), 1)
            self._limited &= self.level_db < _UNLIMITED_DB
            self.clipping = self._limited and clipped >= _CLIPPED_SAMPLES
            self._clipped_hops += self.clipping
            if self.level_db > SILENCE_DB:
                if self._silent_hops >= _NO_SIGNAL_HOPS:
                    notices.append(PendingStatus(at, "listening", self.level_db, None, self.clipped_s))
                self._silent_hops = 0
            else:
                self._silent_hops += 1
                if self._silent_hops == _NO_SIGNAL_HOPS:
                    notices.append(PendingStatus(at, "no_signal", self.level_db, _SILENT, self.clipped_s))
        return notices

    def restart(self) -> None:
        """Count silence afresh, as after a device is reopened."""
        self._silent_hops = 0
