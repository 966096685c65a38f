"""A stretch of a recording as Opus, small enough to go inside the page."""

import io
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from ...core.arrays import Array
from ...stream.replay.byte_source import open_local
from ...stream.replay.decoder import Decoder
from .sessions import Session

_RATE = 16_000
_BITS_PER_CHANNEL_S = 24_000


def encode_opus(session: Session, path: Path) -> bytes:
    """What was analysed, as Ogg without the file's tags. Stereo stays so, and more channels are mixed."""
    ogg = io.BytesIO()
    with (
        open_local(path) as file,
        Decoder(file, str(path), track=session.track) as decoder,
        av.open(ogg, "w", "ogg") as container,
    ):
        channels, layout = (2, "stereo") if decoder.channels == 2 and not session.channel else (1, "mono")
        options = {"b": str(channels * _BITS_PER_CHANNEL_S), "compression_level": "1"}
        track = container.add_stream("libopus", _RATE, options, layout=layout)
        for frames in _unbroken(decoder, session.start, session.end):
            chosen = frames[:, session.channel - 1 : session.channel] if session.channel else frames
            samples = chosen if channels == 2 else chosen.mean(1)
            frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "flt", layout)
            frame.sample_rate = decoder.sample_rate
            container.mux(track.encode(frame))
        container.mux(track.encode())
    return ogg.getvalue()


def _unbroken(decoder: Decoder, start_s: float, end_s: float) -> Iterator[Array]:
    """Blocks with silence where audio was lost, so that the timeline's times hold."""
    for frames, lost_frames in decoder.blocks(10.0, start_s, end_s):
        for done in range(0, lost_frames, decoder.sample_rate):
            yield np.zeros((min(lost_frames - done, decoder.sample_rate), decoder.channels), np.float32)
        if len(frames):
            yield np.nan_to_num(frames).clip(-1, 1)
