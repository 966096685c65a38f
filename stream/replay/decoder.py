"""Any ordinary recording as blocks of float samples, through PyAV."""

import io
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, Self

import av
import numpy as np
import soxr

from ...core.arrays import Array
from ...core.errors import TonegraphError
from ...core.timing import MAX_CHANNELS, MAX_RATE, MIN_RATE, RATE
from .byte_source import AudioBytes, RawFormat, has_header, open_local
from .frame_queue import FrameQueue

# Only containers that hold their own audio: a playlist would open the files and URLs that it names.
_CONTAINERS = (
    "wav,w64,aiff,au,caf,nistsphere,voc,flac,wv,ape,mp3,aac,ac3,eac3,amr,ogg,"
    "mov,matroska,asf,avi,flv,mpeg,mpegts"
)
# A smaller jump in timestamps is rounding or codec delay.
_MIN_GAP_S = 0.06
# Lossy decoders need some audio before they are right again after a seek.
_SEEK_LEAD_S = 1.0
_MAX_BLOCK_SAMPLES = 1 << 20


class Block(NamedTuple):
    """Float32 (frames, channels), which follow `lost_frames` that were missing or could not be decoded."""

    frames: Array
    lost_frames: int = 0


class Decoder:
    """A context manager over one open file or pipe. Content decides the format.

    `sample_rate` and `channels` are those of the first frame; audio that changes format is converted to them.
    `duration_s` is what the container states, or None.
    """

    def __init__(self, file: io.BufferedReader, name: str, raw: RawFormat | None = None) -> None:
        self.name = name
        self.seekable = file.seekable()
        if raw is None and file.peek(4).startswith(b"RIFX"):
            # FFmpeg opens it, and decodes noise.
            raise TonegraphError(f"{name} is a big-endian WAV: save it as an ordinary WAV or as FLAC")
        try:
            self._container = _open_container(file, raw)
        except (av.FFmpegError, OSError) as error:
            raise TonegraphError(
                f"{name} is not audio that tonegraph can decode: give WAV, FLAC, MP3, Ogg, Opus, m4a, mp4 or "
                "WebM, or describe headerless samples with --raw"
            ) from error
        try:
            with self._reading():
                self._find_first_frame()
        except BaseException:
            self._container.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: Any) -> None:
        self._container.close()

    def blocks(self, block_s: float, start_s: float = 0.0, end_s: float | None = None) -> Iterator[Block]:
        """The stretch from `start_s` to `end_s`, in blocks of about `block_s`. Call it once."""
        size = min(round(block_s * self.sample_rate), _MAX_BLOCK_SAMPLES // self.channels)
        reached = first = round(start_s * self.sample_rate)
        last = math.inf if end_s is None else round(end_s * self.sample_rate)
        total = 0
        with self._reading():
            for position, frames in self._runs(size, start_s, last):
                total = position + len(frames)
                begin, end = max(position, reached), int(min(total, last))
                if begin < end:
                    yield Block(frames[begin - position : end - position], begin - reached)
                    reached = end
        stated = round(self._exact_duration_s() * self.sample_rate)
        missing = int(min(max(stated, total), last)) - reached
        if reached == first:
            length = f"{max(total / self.sample_rate, self.duration_s or 0):.1f} s"
            raise TonegraphError(f"{self.name} has no audio from {start_s:g} s on: it is {length} long")
        if missing > 4 * _MIN_GAP_S * self.sample_rate:
            yield Block(np.zeros((0, self.channels), np.float32), missing)

    def _find_first_frame(self) -> None:
        if not self._container.streams.audio:
            raise TonegraphError(f"{self.name} has no sound track")
        tracks = self._container.streams.audio
        self._track = next((t for t in tracks if t.disposition & t.disposition.default), tracks[0])
        self._frames = self._decode()
        first = next(self._frames, None)
        if first is None:
            raise TonegraphError(f"no audio could be decoded from {self.name}: it is empty or damaged")
        self._first = first
        self.sample_rate, self.channels = first.sample_rate, first.layout.nb_channels
        if not MIN_RATE <= self.sample_rate <= MAX_RATE or self.channels > MAX_CHANNELS:
            raise TonegraphError(
                f"{self.name} has {self.channels} channel(s) at {self.sample_rate} Hz: tonegraph takes up to "
                f"{MAX_CHANNELS} at {MIN_RATE} to {MAX_RATE} Hz"
            )
        duration = self._container.duration
        self.duration_s = duration / av.time_base if self.seekable and duration and duration > 0 else None

    def _exact_duration_s(self) -> float:
        """The length of the sound, where the container records it rather than estimates it; otherwise 0."""
        kind = self._container.format.name.split(",")[0]
        if kind in ("flac", "mov") and self._track.duration and self._track.time_base:
            return float(self._track.duration * self._track.time_base) if self.seekable else 0.0
        return (self.duration_s or 0.0) if kind == "matroska" and len(self._container.streams) == 1 else 0.0

    def _decode(self) -> Iterator[av.AudioFrame]:
        """Frames, passing over packets that do not decode: the timestamps then show what is missing."""
        if (codec := self._track.codec_context) is None:
            return
        with suppress(av.EOFError):
            for packet in self._container.demux(self._track):
                try:
                    yield from codec.decode(packet)
                except av.FFmpegError:
                    continue

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        # PyAV raises IndexError when a track appears partway through.
        except (av.FFmpegError, OSError, IndexError) as error:
            if not self.seekable and self._container.format.name.startswith("mov"):
                raise TonegraphError("this m4a or mp4 cannot be read from a pipe: give its path") from error
            reason = getattr(error, "strerror", error)
            raise TonegraphError(
                f"{self.name} is damaged, and cannot be read to its end ({reason})"
            ) from error

    def _runs(self, size: int, start_s: float, last: float) -> Iterator[tuple[int, Array]]:
        """Unbroken audio with its position. Frames are only queued one by one, and converted by the block."""
        rate = self.sample_rate
        tick_s = float(self._track.time_base or 0)
        origin_s = (self._container.start_time or 0) / av.time_base
        queue = FrameQueue(self._first)
        position, expected_s = 0, origin_s
        for frame in self._frames_from(start_s + origin_s if start_s > 2 * _SEEK_LEAD_S else None):
            time_s = expected_s if frame.pts is None else frame.pts * tick_s
            jumped = time_s - expected_s > _MIN_GAP_S
            if jumped or not queue.add(frame):
                frames = queue.restart(frame)
                yield position, frames
                position += len(frames) + (round((time_s - expected_s) * rate) if jumped else 0)
            expected_s = time_s + frame.samples / frame.sample_rate
            if queue.length >= size or position + queue.length >= last:
                frames = queue.take()
                yield position, frames
                position += len(frames)
                if position >= last:
                    return
        yield position, queue.take(final=True)

    def _frames_from(self, time_s: float | None) -> Iterator[av.AudioFrame]:
        """The first frame anchors the timestamps, so a seek then looks like any other gap."""
        yield self._first
        if time_s is not None and self.seekable and self._track.time_base:
            with suppress(av.FFmpegError, OverflowError):
                self._container.seek(int((time_s - _SEEK_LEAD_S) / self._track.time_base), stream=self._track)
                self._frames = self._decode()
        yield from self._frames


def _open_container(file: io.BufferedReader, raw: RawFormat | None) -> Any:
    raw = None if has_header(file) else raw
    source = AudioBytes(file, raw=raw is not None)
    options = {"protocol_whitelist": "none", "format_whitelist": raw.encoding if raw else _CONTAINERS}
    if raw:
        options |= {"sample_rate": str(raw.sample_rate), "ch_layout": f"{raw.channels}C"}
    if source.is_wav:
        options |= {"ignore_length": "1", "max_probe_packets": "1"}
    if not file.seekable():
        options["analyzeduration"] = "1"
    format = raw.encoding if raw else "wav" if source.is_wav else None
    return av.open(source, "r", format, container_options=options)


def read_audio(
    path: str | os.PathLike[str], rate: int = RATE, start_s: float | None = None, end_s: float | None = None
) -> Array:
    """A whole recording, or a stretch of it, as finite mono float32 at `rate`. Lost audio is left out."""
    from ...core.channels import ChannelMixer

    mixer = ChannelMixer()
    with open_local(path) as file, Decoder(file, os.fspath(path)) as decoder:
        resampler = soxr.ResampleStream(decoder.sample_rate, rate, 1)
        parts = []
        for frames, _ in decoder.blocks(10.0, start_s or 0.0, end_s):
            mono = mixer.push(np.nan_to_num(frames, copy=False, posinf=0.0, neginf=0.0))
            parts.append(mono if decoder.sample_rate == rate else resampler.resample_chunk(mono))
        parts.append(resampler.resample_chunk(np.zeros(0, np.float32), last=True))
    return np.concatenate(parts)
