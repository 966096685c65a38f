"""A preallocated ring buffer for one writer and one reader, neither of which ever waits."""

import numpy as np

from .arrays import Array


class RingBuffer:
    """Keeps the newest `capacity` frames. A reader that falls behind loses the oldest, and is told."""

    def __init__(self, capacity: int, channels: int = 1) -> None:
        if capacity < 1 or channels < 1:
            raise ValueError("a ring buffer needs at least one frame and one channel")
        self._frames = np.zeros((capacity, channels), np.float32)
        self._claimed = 0
        self._read = 0
        self.written = 0

    def write(self, block: Array) -> None:
        """Copy in a (frames, channels) block."""
        capacity = len(self._frames)
        end = self.written + len(block)
        # Claimed before the copy, so a reader can tell which frames changed under it.
        self._claimed = end
        kept = block[-capacity:]
        start = (end - len(kept)) % capacity
        head = min(len(kept), capacity - start)
        self._frames[start : start + head] = kept[:head]
        self._frames[: len(kept) - head] = kept[head:]
        self.written = end

    def read(self, max_frames: int | None = None) -> tuple[Array, int]:
        """The oldest unread frames, and how many were lost before them."""
        capacity = len(self._frames)
        written = self.written
        start = max(self._read, written - capacity)
        end = written if max_frames is None else min(written, start + max_frames)
        offset = start % capacity
        head = self._frames[offset : offset + end - start]
        frames = np.concatenate((head, self._frames[: end - start - len(head)]))
        overwritten = min(max(self._claimed - capacity - start, 0), len(frames))
        lost = start + overwritten - self._read
        self._read = end
        return frames[overwritten:], lost
