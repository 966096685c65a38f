"""One opening of a device: its ring buffer, and the check of its sample count against the clock."""

import math
from collections import deque
from collections.abc import Sequence

from ...core.arrays import Array
from ...core.ring import RingBuffer

# Audio older than this is dropped unheard, which bounds the lag.
MAX_LAG_S = 1.0
# The most that one read returns, so that the lag is checked between reads however slow the models are.
_MAX_READ_S = 0.4
# Blocks this far behind the clock were held up or follow a loss. Held-up ones catch up within _SETTLE_S.
_LATE_S = 0.2
_SETTLE_S = 0.3
# How much slower than the computer's clock a sound card may run, as a share.
_MAX_DRIFT = 0.005


class Capture:
    """One thread writes and another reads. Times are seconds on the caller's monotonic clock."""

    # As in `MergedCapture`, which alone can go on without some of its inputs.
    missing: Sequence[str] = ()

    def __init__(self, name: str, sample_rate: int, channels: int) -> None:
        self.name = name
        self.sample_rate = sample_rate
        self.channels = channels
        self.ended = False
        self._ring = RingBuffer(round(2 * MAX_LAG_S * sample_rate), channels)
        self._arrivals: deque[tuple[int, float, bool]] = deque(maxlen=1_024)
        # When frame 0 would have been captured had none been lost since.
        self._origin = math.inf
        self._checked_at = -math.inf
        self._trusted = 0
        self._position = 0
        self._late: tuple[float, float] | None = None
        self._overflowed = False
        self._lost_s = 0.0

    @property
    def waiting(self) -> int:
        """Frames that have been checked against the clock and not yet read."""
        return self._trusted - self._position

    @property
    def read_until(self) -> float:
        """When the last frame read or dropped was captured; infinite before the first read of any."""
        return self._origin + self._position / self.sample_rate

    def write(self, block: Array, now: float, overflowed: bool = False) -> None:
        """Copy in a (frames, channels) block that has just arrived."""
        self._ring.write(block)
        self._arrivals.append((self._ring.written, now, overflowed))

    def read(self, now: float) -> tuple[float, Array | None]:
        """The seconds lost since the last read, or else the next unbroken frames, or neither."""
        while self._arrivals:
            self._check(*self._arrivals.popleft())
        if not self.waiting or self._late is not None:
            return 0.0, None
        broken = self._lost_s > 0 or self._overflowed or now - self.read_until > MAX_LAG_S
        frames, lapped = self._read_up_to(self.waiting if broken else round(_MAX_READ_S * self.sample_rate))
        if not broken and not lapped:
            return 0.0, frames
        # Nothing says where among the waiting frames the break is, so none of them is used.
        lost_s = self._lost_s + (lapped + len(frames)) / self.sample_rate
        self._lost_s, self._overflowed = 0.0, False
        return lost_s, None

    def _read_up_to(self, count: int) -> tuple[Array, int]:
        frames, lapped = self._ring.read(min(count, self.waiting))
        self._position += lapped + len(frames)
        self._trusted = max(self._trusted, self._position)
        return frames, lapped

    def _check(self, written: int, arrived: float, overflowed: bool) -> None:
        # Some drivers flag their first block, before which there was nothing to lose.
        self._overflowed |= overflowed and self._trusted > 0
        origin = arrived - written / self.sample_rate
        elapsed, self._checked_at = min(arrived - self._checked_at, _LATE_S), arrived
        lateness = origin - self._origin
        if lateness > _LATE_S or (overflowed and lateness > 0):
            least, since = self._late or (math.inf, arrived)
            if lateness < least - _LATE_S / 10:
                self._late = (lateness, arrived)
            elif arrived - since >= _SETTLE_S:
                self._declare_lost(min(least, lateness))
            else:
                self._late = (min(least, lateness), since)
        elif self._overflowed and lateness > 0:
            self._declare_lost(lateness)
        else:
            self._late = None
            self._origin = min(origin, self._origin + _MAX_DRIFT * elapsed)
        self._trusted = max(self._trusted, written)

    def _declare_lost(self, seconds: float) -> None:
        self._late = None
        self._lost_s += seconds
        self._origin += seconds
