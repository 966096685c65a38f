"""Reading a pipe in a way that can be called off, which a blocked read cannot on every system."""

import io
import os
import queue
import threading
from typing import Any

_CHUNK_BYTES = 1 << 16
_POLL_S = 0.1


class StoppablePipe(io.RawIOBase):
    """Reads a file descriptor on a thread of its own, and reports the end of input once `stop` is set."""

    def __init__(self, descriptor: int, stop: threading.Event) -> None:
        self._stop = stop
        self._chunks: queue.Queue[bytes | OSError] = queue.Queue(maxsize=4)
        self._held = memoryview(b"")
        self._ended = False
        threading.Thread(target=self._pump, args=(os.dup(descriptor),), daemon=True).start()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (self._held or self._ended or self._stop.is_set()):
            try:
                chunk = self._chunks.get(timeout=_POLL_S)
            except queue.Empty:
                continue
            self._ended = not chunk or isinstance(chunk, OSError)
            if isinstance(chunk, OSError):
                raise chunk
            self._held = memoryview(chunk)
        count = min(len(buffer), len(self._held))
        buffer[:count], self._held = self._held[:count], self._held[count:]
        return count

    def close(self) -> None:
        super().close()
        # Room in the queue wakes the thread, which then sees that nobody is reading.
        while not self._chunks.empty():
            self._chunks.get()

    def _pump(self, descriptor: int) -> None:
        try:
            while not self.closed and (chunk := os.read(descriptor, _CHUNK_BYTES)):
                self._chunks.put(chunk)
            self._chunks.put(b"")
        except OSError as error:
            self._chunks.put(error)
        finally:
            os.close(descriptor)
