"""Any ordinary recording as blocks of float samples, through PyAV."""

import io
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import Any, NamedTuple, Self

import av
import numpy as np
import soxr

from ...core.arrays import Array
from ...core.errors import TonegraphError
from ...core.timing import MAX_CHANNELS, MAX_RATE, MIN_RATE, RATE
from .byte_source import (
    CODECS,
    AudioBytes,
    RawFormat,
    has_header,
    headerless_format,
    joined_parts,
    open_local,
)
from .timestamps import follow_timestamps

# Only containers that hold their own audio: a playlist would open the files and URLs that it names.
_CONTAINERS = (
    "wav,w64,aiff,au,caf,nistsphere,voc,flac,wv,ape,mp3,aac,ac3,eac3,amr,ogg,"
    "mov,matroska,asf,avi,flv,mpeg,mpegts"
)
# Codecs delay a sound's start, and misstate its end, by less than these.
_CODEC_DELAY_S = 0.15
_MAX_PADDING_S = 0.3
# A shorter hole is filled with silence, so that it does not split an utterance.
_MAX_FILL_S = 0.2
# No packet is shorter: a smaller hole only makes up for clock drift.
_MIN_LOSS_S = 0.018
# Lossy decoders need some audio before they are right again after a seek.
_SEEK_LEAD_S = 1.0
_MAX_BLOCK_SAMPLES = 1 << 20
_CLOCK = re.compile(r"(\d{1,4}):(\d\d):(\d\d\.\d+)", re.ASCII)


class Block(NamedTuple):
    """Float32 (frames, channels), which follow `lost_frames` that were missing or could not be decoded."""

    frames: Array
    lost_frames: int = 0


class Decoder:
    """A context manager over a pipe, or a file that others may share. A header decides the format.

    `track` counts from 1, of `tracks`. `sample_rate` and `channels` are those of its first frame; audio that
    changes format is converted to them. Its sound `begins_s` into the picture's timeline, and `duration_s` is
    what the container states, or None. As blocks are read, `filled_s` counts the silence put in for lost
    packets, and `cut_short` gets where the sound ends and where the header says that it does.
    """

    def __init__(
        self, file: io.BufferedReader, name: str, raw: RawFormat | None = None, track: int | None = None
    ) -> None:
        self.name = name
        self.seekable = file.seekable()
        self.filled_s = 0.0
        self.cut_short: tuple[float, float] | None = None
        if self.seekable:
            file.seek(0)
        self._file, self._raw = file, headerless_format(file, name, raw)
        if self._raw is None and file.peek(4).startswith(b"RIFX"):
            # FFmpeg opens it, and decodes noise.
            raise TonegraphError(f"{name} is a big-endian WAV: save it as an ordinary WAV or as FLAC")
        is_container = has_header(file)
        try:
            parts = joined_parts(file) if self.seekable else []
            self._open(parts[0] if parts else None)
            self._later_parts = parts[1:]
        except (av.FFmpegError, OSError) as error:
            if is_container:
                raise TonegraphError(
                    f"{name} is cut off or damaged: it has no whole header or index"
                ) from error
            raise TonegraphError(
                f"{name} is not audio that tonegraph can decode: give WAV, FLAC, MP3, Ogg, Opus, m4a, mp4 or "
                "WebM, or describe headerless samples with --raw"
            ) from error
        try:
            with self._reading():
                self._choose_track(track)
                self._read_format()
        except BaseException:
            self._container.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: Any) -> None:
        self._container.close()

    def blocks(self, block_s: float, start_s: float = 0.0, end_s: float | None = None) -> Iterator[Block]:
        """The stretch from `start_s` to `end_s`, in blocks of about `block_s`. Call it once."""
        rate = self.sample_rate
        size = min(round(block_s * rate), _MAX_BLOCK_SAMPLES // self.channels)
        reached = first = round(start_s * rate)
        last = math.inf if end_s is None else round(end_s * rate)
        total = 0
        with self._reading():
            for position, frames in self._runs(size, start_s, last):
                total = position + len(frames)
                begin, end = max(position, reached), int(min(total, last))
                if begin < end:
                    yield self._block(frames[begin - position : end - position], begin - reached)
                    reached = end
        if reached == first:
            length_s = max(total / rate, self.duration_s or 0)
            if total >= last:
                raise TonegraphError(f"{self.name} has no audio from {start_s:g} s to {end_s:g} s")
            raise TonegraphError(
                f"{self.name} has no audio from {start_s:g} s on: it is {length_s:.1f} s long"
            )
        timeline_end = max(total, round(self._stated_end_s() * rate))
        stated = max(timeline_end, total / (self._source.share_present or 1))
        if min(stated, last) - total > _MAX_PADDING_S * rate:
            self.cut_short = total / rate, stated / rate
        if (missing := int(min(timeline_end, last)) - reached) > _MAX_PADDING_S * rate:
            yield Block(np.zeros((0, self.channels), np.float32), missing)

    def _block(self, frames: Array, lost_frames: int) -> Block:
        lost_s = lost_frames / self.sample_rate
        if not 0 < lost_s <= _MAX_FILL_S:
            return Block(frames, lost_frames)
        self.filled_s += lost_s if lost_s >= _MIN_LOSS_S else 0.0
        return Block(np.pad(frames, ((lost_frames, 0), (0, 0))))

    def _open(self, part: range | None) -> None:
        raw = self._raw
        self._source = source = AudioBytes(self._file, part, raw=raw is not None)
        format = raw.encoding if raw else "wav" if source.is_wav else None
        options = {"protocol_whitelist": "none", "format_whitelist": format or _CONTAINERS}
        if raw and raw.encoding not in CODECS:
            options |= {"sample_rate": str(raw.sample_rate), "ch_layout": f"{raw.channels}C"}
        if source.is_wav:
            options |= {"ignore_length": "1", "max_probe_packets": "1"}
        if not self.seekable:
            options["analyzeduration"] = "1"
        self._container: Any = av.open(source, "r", format, container_options=options)
        self._kind = self._container.format.name.split(",")[0]

    def _choose_track(self, number: int | None) -> None:
        tracks = self._container.streams.audio
        if not tracks:
            raise TonegraphError(f"{self.name} has no sound track")
        defaults = (n for n, track in enumerate(tracks, 1) if track.disposition & track.disposition.default)
        self.track, self.tracks = next(defaults, 1) if number is None else number, len(tracks)
        if not 1 <= self.track <= self.tracks:
            raise TonegraphError(f"{self.name} has no track {number}: it has {self.tracks}, counted from 1")
        self._stream = tracks[self.track - 1]
        # AVI stores no timestamps, and FFmpeg's guesses jump at each large packet.
        self._tick_s = 0.0 if self._kind == "avi" else float(self._stream.time_base or 0)
        packets = self._container.demux(self._stream)
        head = list(islice(packets, 1))
        self._frames = self._decode(chain(head, packets))
        if (first := next(self._frames, None)) is None:
            where = f"track {self.track} of the {self.tracks} in " if self.tracks > 1 else ""
            raise TonegraphError(f"no audio could be decoded from {where}{self.name}: it is empty or damaged")
        self._first = first
        self._first_s, packet_s = ((each.pts or 0) * self._tick_s for each in (first, head[0]))
        # Any later, and the first packets did not decode. Those before zero only prime the codec.
        if self._first_s > max(packet_s, 0) + _CODEC_DELAY_S:
            self._first_s = max(packet_s, 0)

    def _read_format(self) -> None:
        self.sample_rate, self.channels = self._first.sample_rate, self._first.layout.nb_channels
        if not MIN_RATE <= self.sample_rate <= MAX_RATE or self.channels > MAX_CHANNELS:
            raise TonegraphError(
                f"{self.name} has {self.channels} channel(s) at {self.sample_rate} Hz: tonegraph takes up to "
                f"{MAX_CHANNELS} at {MIN_RATE} to {MAX_RATE} Hz"
            )
        duration = self._container.duration if self.seekable and not self._later_parts else None
        self.duration_s = duration / av.time_base if duration and duration > 0 else None
        self._origin_s = (self._container.start_time or 0) / av.time_base
        late_s = self._first_s - self._origin_s
        self.begins_s = late_s if late_s > _CODEC_DELAY_S else 0.0

    def _stated_end_s(self) -> float:
        """Where the sound ends, if the container records that rather than estimates it; otherwise 0."""
        if self.duration_s is None:
            return 0.0
        # An MP3 that states its codec's delay also states its length.
        if self._kind in ("flac", "mov", "aiff", "au", "wv") or (self._kind == "mp3" and self._origin_s):
            return self.begins_s + (self._stream.duration or 0) * self._tick_s
        if self._kind == "matroska" and (end := _CLOCK.fullmatch(self._stream.metadata.get("DURATION", ""))):
            return (
                min(3600 * int(end[1]) + 60 * int(end[2]) + float(end[3]), self.duration_s) - self._origin_s
            )
        alone = self._kind == "matroska" and len(self._container.streams) == 1
        return self.duration_s - self._origin_s if alone else 0.0

    def _decode(self, packets: Iterator[Any]) -> Iterator[av.AudioFrame]:
        """Frames, passing over packets that do not decode: the timestamps then show what is missing."""
        if (codec := self._stream.codec_context) is None:
            return
        # A bare codec has nothing to be wrong but a last packet that is not whole.
        with suppress(av.FFmpegError if self._kind in CODECS else av.EOFError):
            for packet in packets:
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
            problem = f"is damaged, and cannot be read to its end ({getattr(error, 'strerror', error)})"
            if not self.seekable and self._kind == "mov":
                problem = "is an m4a or mp4 that cannot be read from a pipe: give its path"
            elif not self.seekable and self._kind == "ogg" and not isinstance(error, OSError):
                problem = "changes its format midway, which cannot be followed in a pipe: give its path"
            raise TonegraphError(f"{self.name} {problem}") from error

    def _runs(self, size: int, start_s: float, last: float) -> Iterator[tuple[int, Array]]:
        """Unbroken audio with its position. Frames are only queued one by one, and converted by the block."""
        queue = _FrameQueue(self._first)
        position = round(self.begins_s * self.sample_rate)
        for frame, missing_s in self._timed_frames(start_s):
            if missing_s or not queue.add(frame):
                frames = queue.restart(frame)
                yield position, frames
                position += len(frames) + round(missing_s * self.sample_rate)
            if queue.length >= size or position + queue.length >= last:
                frames = queue.take()
                yield position, frames
                position += len(frames)
                if position >= last:
                    return
        yield position, queue.take(final=True)

    def _timed_frames(self, start_s: float) -> Iterator[tuple[av.AudioFrame, float]]:
        yield from follow_timestamps(self._frames_from(start_s), self._tick_s, self._first_s)
        for part in self._later_parts:
            self._container.close()
            self._open(part)
            self._choose_track(self.track)
            yield from follow_timestamps(self._frames_from(0.0), self._tick_s, self._first_s)

    def _frames_from(self, start_s: float) -> Iterator[av.AudioFrame]:
        """The first frame anchors the timestamps, so a seek then looks like any other gap."""
        yield self._first
        # Only counting the samples finds a time where timestamps may start again, or in a compressed WAV.
        compressed_wav = self._kind == "wav" and not self._stream.codec_context.name.startswith("pcm")
        must_count = compressed_wav or self._later_parts or self._kind in ("mpeg", "mpegts")
        if start_s - self.begins_s > 2 * _SEEK_LEAD_S and self.seekable and self._tick_s and not must_count:
            with suppress(av.FFmpegError, OverflowError):
                ticks = (self._origin_s + start_s - _SEEK_LEAD_S) / self._tick_s
                self._container.seek(int(ticks), stream=self._stream)
                self._frames = self._decode(self._container.demux(self._stream))
        yield from self._frames


class _FrameQueue:
    """Gathers frames inside FFmpeg, and hands them out as float32 at the first one's rate and channels."""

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
        parts = [np.frombuffer(f.planes[0], np.float32, f.samples * channels) for f in converted]
        return np.concatenate([*parts, np.zeros(0, np.float32)]).reshape(-1, channels)

    def _clear(self) -> None:
        self._fifo = av.AudioFifo()
        self._converter = av.AudioResampler("flt", self._layout, self._rate, threads=1)


def read_audio(
    path: str | os.PathLike[str],
    rate: int = RATE,
    start_s: float | None = None,
    end_s: float | None = None,
    channel: int | None = None,
) -> Array:
    """A whole recording, or a stretch of it, as finite mono float32 at `rate`. Lost audio is left out.

    `channel`, counted from 1, picks one of several; the default is the one with the most speech.
    """
    with open_local(path) as file, Decoder(file, os.fspath(path)) as decoder:
        if channel and 1 < decoder.channels < channel:
            raise TonegraphError(f"{path} has no channel {channel}: it has {decoder.channels}")
        picked = slice(channel - 1, channel) if channel and decoder.channels > 1 else slice(None)
        width = len(range(decoder.channels)[picked])
        resampler = soxr.ResampleStream(decoder.sample_rate, rate, width)
        parts = []
        for frames, _ in decoder.blocks(10.0, start_s or 0.0, end_s):
            finite = np.nan_to_num(frames[:, picked], posinf=0.0, neginf=0.0)
            parts.append(finite if decoder.sample_rate == rate else resampler.resample_chunk(finite))
        parts.append(resampler.resample_chunk(np.zeros((0, width), np.float32), last=True))
    if width == 1:
        return np.concatenate(parts).ravel()
    from ..pipeline.segmentation import speech_channel

    return speech_channel(np.concatenate(parts), rate)
