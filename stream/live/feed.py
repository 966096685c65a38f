"""A microphone's captures into a Monitor stream: gaps, device loss, heartbeats and wall-clock times."""

import math
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..events import Estimate, Event, Status
from .capture_buffer import Capture
from .merged import MergedCapture, MergedMicrophones
from .microphone import Microphone
from .portaudio import BLOCK_S

if TYPE_CHECKING:
    from ..session import Stream

HEARTBEAT_S = 0.2
# The resampler holds back up to 41 ms. A run begins this far into its first block, so that later blocks end
# 45 ms after a hop does: just late enough to complete it.
_LEAD_IN_S = BLOCK_S - 0.045
_LOST = "{} stopped delivering audio; reconnecting"
_MUTED = "the input is digital silence: check that it is not muted, and that this program may record it"


class LiveFeed:
    """Has no thread of its own: one worker calls `step` until `done`, then `finish`."""

    def __init__(
        self, microphone: Microphone | MergedMicrophones, stream: Stream, duration_s: float | None
    ) -> None:
        self._microphone = microphone
        self._stream = stream
        self._duration_s = math.inf if duration_s is None else duration_s
        self._capture: Capture | MergedCapture | None = microphone.capture
        # The default microphone may come back as another, whose name the events then carry.
        self._first_name = self._name = self._capture.name
        self._missing: Sequence[str] = ()
        self._resuming = False
        self._stalled = False
        # The monotonic time of the stream's second 0, kept true against the sound card's drift.
        self._origin = time.monotonic()
        self._beat_hop = 0
        self._beat_at = math.inf
        self._last_end = 0.0

    @property
    def done(self) -> bool:
        """Whether the duration is over, in audio or, while there is none, by the clock."""
        elapsed = time.monotonic() - self._origin if self._lost else self._stream.time
        return elapsed >= self._duration_s - 1e-3

    @property
    def _lost(self) -> bool:
        return self._capture is None or self._resuming

    def step(self) -> list[Event]:
        """Wait up to a heartbeat for audio, and analyse what has come."""
        arrived = self._microphone.arrived
        self._stalled = not arrived.wait(HEARTBEAT_S)
        arrived.clear()
        if self._capture is None and not self._microphone.capture.ended:
            self._capture, self._resuming = self._microphone.capture, True
        events = [] if self._capture is None else self._listen(self._capture)
        return self._stamp(events + self._heartbeat(started=bool(events)))

    def finish(self) -> list[Event]:
        """The last utterance, and the `finished` status."""
        events = self._skip(time.monotonic() - self._origin - self._stream.time) if self._lost else []
        return self._stamp(events + self._stream.flush())

    def _heartbeat(self, started: bool) -> list[Event]:
        """A status with each hop, so that it shares the update's wake-up; by the clock if audio stalls."""
        now, hop = time.monotonic(), int(self._stream.time / HEARTBEAT_S)
        if started:
            self._beat_at = min(self._beat_at, now)
        patience = HEARTBEAT_S if self._stalled else 1.5 * HEARTBEAT_S
        if hop == self._beat_hop and now - self._beat_at < patience:
            return []
        self._beat_hop, self._beat_at = hop, now
        return [self._stream.status()]

    def _listen(self, capture: Capture | MergedCapture) -> list[Event]:
        lost_s, frames = capture.read(time.monotonic())
        if frames is None and not lost_s:
            return self._lose() if capture.ended else []
        if capture.waiting or capture.ended:
            self._microphone.arrived.set()
        events = []
        if self._resuming:
            began = capture.read_until - (lost_s if frames is None else len(frames) / capture.sample_rate)
            events = self._resume(capture, began)
        if frames is None:
            events += self._skip(lost_s)
        else:
            frames = frames if self._stream.time else frames[round(_LEAD_IN_S * capture.sample_rate) :]
            remaining = (self._duration_s - self._stream.time) * capture.sample_rate
            events += self._stream.push(frames[: max(round(min(remaining, len(frames))), 0)])
        if not self.done:
            self._origin = capture.read_until - self._stream.time
        return events + self._report_missing(capture.missing)

    def _report_missing(self, missing: Sequence[str]) -> list[Event]:
        before, self._missing = self._missing, missing
        if missing == before or not (missing or before):
            return []
        if missing:
            return [self._stream.status("device_lost", _LOST.format(" and ".join(missing)))]
        return [self._stream.status("listening", f"opened {' and '.join(before)}")]

    def _lose(self) -> list[Event]:
        self._capture = None
        if self._resuming:
            return []
        return self._stream.lose_device(_LOST.format("the microphone"))

    def _resume(self, capture: Capture | MergedCapture, began: float) -> list[Event]:
        self._resuming, self._missing, self._name = False, (), capture.name
        events = self._skip(began - self._origin - self._stream.time)
        events += self._stream.set_format(capture.sample_rate, capture.channels)
        return [*events, self._stream.status("listening", f"opened {capture.name}")]

    def _skip(self, seconds: float) -> list[Event]:
        seconds = min(seconds, self._duration_s - self._stream.time)
        return self._stream.skip(seconds) if seconds > 0 else []

    def _stamp(self, events: list[Event]) -> list[Event]:
        now = time.monotonic()
        unix_origin = self._origin + time.time() - now
        for event in events:
            if isinstance(event, Estimate):
                # A last hop is completed with silence, which was never captured.
                self._last_end = min(event.end, self._stream.time)
            moment = event.time if isinstance(event, Status) else self._last_end
            if isinstance(event, Status) and event.state == "device_lost":
                moment = now - self._origin
            elif isinstance(event, Status):
                event.lag_s = round(max(now - self._origin - self._stream.time, 0), 3)
                event.message = _MUTED if event.state == "no_signal" else event.message
            event.source = self._name if event.source == self._first_name else event.source
            event.unix_time = round(unix_origin + moment, 4)
        return events
