"""The clock of a replay that goes at the recording's own pace, with pause and seek."""

import threading
import time

_POLL_S = 0.05
# After a longer stall, such as waiting for subscribers, carry on from there rather than rush.
_MAX_CATCH_UP_S = 1.0


class Playback:
    """A playhead that any thread may move. Events wait for it, and are each still sent once, in order.

    So a seek forward analyses up to there at full speed, and a seek back holds new events for a while.
    """

    def __init__(self, stop: threading.Event) -> None:
        self.paused = False
        self._stop = stop
        self._lock = threading.Lock()
        # Where each session's zero, the newest event and the last seek lie on the playhead's timeline.
        self._origins: dict[str, float] = {}
        self._newest_s = self._sought_s = 0.0
        self._move(0.0)

    @property
    def behind_s(self) -> float:
        """How far the playhead is behind the newest event."""
        return max(0.0, self._newest_s - self._position_s())

    def toggle_pause(self) -> None:
        """Pause, or go on."""
        with self._lock:
            self.paused = not self.paused
            self._move(self._position_s())

    def seek(self, seconds: float) -> None:
        """Move the playhead forward, or back if `seconds` is negative."""
        with self._lock:
            self._sought_s = max(0.0, self._position_s() + seconds)
            self._move(self._sought_s)

    def next_input(self) -> None:
        """Times start again from here."""
        self._origins.clear()

    def wait_until(self, time_s: float, session: str = "") -> None:
        """Return once the playhead has reached this time in the session, or the replay is stopped."""
        is_first = not self._origins and not self._newest_s
        due_s = self._origins.setdefault(session, self._newest_s - time_s) + time_s
        with self._lock:
            wanted_s = max(due_s, self._newest_s, self._sought_s)
            if is_first or self._position_s() > wanted_s + _MAX_CATCH_UP_S:
                self._move(wanted_s)
        while not self._stop.is_set() and (left_s := due_s - self._position_s()) > 0:
            time.sleep(_POLL_S if self.paused else min(left_s, _POLL_S))
        self._newest_s = max(self._newest_s, due_s)

    def _move(self, position_s: float) -> None:
        # One assignment, so that no thread reads half of a move.
        self._playhead = position_s, None if self.paused else time.monotonic()

    def _position_s(self) -> float:
        position_s, since = self._playhead
        return position_s if since is None else position_s + time.monotonic() - since
