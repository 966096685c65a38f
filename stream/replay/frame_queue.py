"""Decoded frames gathered inside FFmpeg, so that they are converted once a block, not once a frame."""

import av
import numpy as np

from ...core.arrays import Array


class FrameQueue:
    """Gathers decoded frames, and hands them out as float32 at the first frame's rate and channel count."""

    def __init__(self, first: av.AudioFrame) -> None:
        self._layout, self._rate = first.layout, first.sample_rate
        self._clear()

    @property
    def length(self) -> int:
        return self._fifo.samples

    def add(self, frame: av.AudioFrame) -> bool:
        """False if the frame's format differs from those before it."""
        frame.pts = None
        try:
            self._fifo.write(frame)
        except ValueError:
            return False
        return True

    def restart(self, frame: av.AudioFrame) -> Array:
        """Everything so far. The queue then holds only `frame`."""
        frames = self.take(final=True)
        self._clear()
        self.add(frame)
        return frames

    def take(self, final: bool = False) -> Array:
        channels = self._layout.nb_channels
        converted = self._converter.resample(self._fifo.read()) if self.length else []
        if final:
            converted += self._converter.resample(None)
        parts = [np.frombuffer(f.planes[0], np.float32, f.samples * channels) for f in converted]  # type: ignore[call-overload]
        return np.concatenate([*parts, np.zeros(0, np.float32)]).reshape(-1, channels)

    def _clear(self) -> None:
        self._fifo = av.AudioFifo()
        self._converter = av.AudioResampler("flt", self._layout, self._rate, threads=1)
