import io
import os
import socket
import struct
import threading
from contextlib import suppress

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from tonegraph.core.errors import TonegraphError
from tonegraph.stream.replay.byte_source import RawFormat
from tonegraph.stream.replay.decoder import Decoder, read_audio
from tonegraph.stream.replay.stoppable_pipe import StoppablePipe

CODECS = [
    ("flac", "flac", 44_100, 1),
    ("mp3", "libmp3lame", 44_100, 1),
    ("ogg", "vorbis", 44_100, 2),
    ("ogg", "libopus", 48_000, 1),
    ("ipod", "aac", 44_100, 2),
    ("webm", "libopus", 48_000, 2),
    ("aiff", "pcm_s16be", 22_050, 1),
    ("wav", "pcm_s16le", 16_000, 2),
]


class Trickle(io.RawIOBase):
    """A pipe that hands over a few bytes at a time."""

    def __init__(self, data, step=1001):
        self.data, self.step = io.BytesIO(data), step

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.data.readinto(memoryview(buffer)[: self.step])


def decode(*arguments, **options):
    """(frames with lost audio as NaN, rate)"""
    frames, decoder = decode_with(*arguments, **options)
    return frames, decoder.sample_rate


def decode_with(data, piped=False, raw=None, block_s=0.5, name="clip", **stretch):
    file = io.BufferedReader(Trickle(data) if piped else io.BytesIO(data))
    with Decoder(file, name, raw) as decoder:
        parts = []
        for frames, lost in decoder.blocks(block_s, **stretch):
            parts += [np.full((min(lost, 1 << 20), decoder.channels), np.nan, np.float32), frames]
        return np.concatenate(parts), decoder


def wav(samples, rate=16_000, subtype="PCM_16", format="WAV"):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=format)
    return file.getvalue()


def with_length(data, size):
    at = data.index(b"data") + 4
    return (
        data[:4]
        + struct.pack("<I", min(size + 36, 2**32 - 1))
        + data[8:at]
        + struct.pack("<I", size)
        + data[at + 4 :]
    )


def with_ogg_checksums(data):
    """An edited Ogg page needs its CRC again. Any other container is left as it is."""
    data, at = bytearray(data), 0
    while data[at : at + 4] == b"OggS":
        end = at + 27 + data[at + 26] + sum(data[at + 27 : at + 27 + data[at + 26]])
        data[at + 22 : at + 26], crc = bytes(4), 0
        for byte in data[at:end]:
            crc ^= byte << 24
            for _ in range(8):
                crc = crc << 1 ^ (0x104C11DB7 if crc >> 31 else 0)
        data[at + 22 : at + 26], at = struct.pack("<I", crc), end
    return bytes(data)


def likeness(a, b):
    count = min(len(a), len(b))
    return np.corrcoef(a[:count], b[:count])[0, 1]


@pytest.mark.parametrize(
    "subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"]
)
@pytest.mark.parametrize(("rate", "channels"), [(8_000, 1), (44_100, 2), (11_025, 3), (96_000, 10)])
def test_wav_equals_libsndfile(sweep, subtype, rate, channels):
    data = wav(sweep(0.7, rate)[:, None] / np.arange(1, channels + 1), rate, subtype)
    frames, found_rate = decode(data)
    assert found_rate == rate
    np.testing.assert_allclose(frames, soundfile.read(io.BytesIO(data), always_2d=True)[0], atol=1e-6)


@pytest.mark.parametrize(("format", "codec", "rate", "channels"), CODECS)
def test_content_decides_and_a_stretch_is_where_it_should_be(
    tmp_path, sweep, encode, format, codec, rate, channels
):
    path = encode(
        tmp_path / "é [1] 100%.wav", np.tile(sweep(5, rate)[:, None], channels), rate, format, codec
    )
    whole = read_audio(path)
    assert len(whole) / 16_000 == pytest.approx(5, abs=0.05)
    assert likeness(whole, sweep(5, 16_000)) > 0.98

    frames, _ = decode(path.read_bytes())
    stretch, _ = decode(path.read_bytes(), start_s=3.5, end_s=4.25)
    assert stretch.shape == (round(4.25 * rate) - round(3.5 * rate), channels)
    # WebM's timestamps are whole milliseconds.
    shifts = range(-48, 49) if format == "webm" else [0]
    assert max(likeness(stretch[:, 0], frames[round(3.5 * rate) + s :, 0]) for s in shifts) > 0.999


@pytest.mark.parametrize(("format", "codec", "rate", "channels"), [c for c in CODECS if c[0] != "ipod"])
def test_a_pipe_gives_what_the_file_does(tmp_path, sweep, encode, format, codec, rate, channels):
    data = encode(
        tmp_path / "a", np.tile(sweep(3, rate)[:, None], channels), rate, format, codec
    ).read_bytes()
    whole, piped = decode(data)[0], decode(data, piped=True, start_s=2.5)[0]
    expected = whole[round(2.5 * rate) :]
    np.testing.assert_allclose(piped[: len(expected)], expected, atol=1e-6)


def test_stereo_mp3_equals_libsndfile(sweep):
    data = wav(sweep(3, 44_100)[:, None] * [1, -0.3], 44_100, "MPEG_LAYER_III", "MP3")
    np.testing.assert_allclose(decode(data)[0], soundfile.read(io.BytesIO(data))[0], atol=1e-4)


@pytest.mark.parametrize(("format", "codec", "rate", "channels"), CODECS)
def test_tags_that_are_not_utf8_do_no_harm(tmp_path, sweep, encode, format, codec, rate, channels):
    path = encode(
        tmp_path / "a", np.tile(sweep(0.5, rate)[:, None], channels), rate, format, codec, title="CafX"
    )
    clean = path.read_bytes()
    assert b"CafX" in clean
    latin = clean.replace(b"CafX", "Café".encode("latin-1"))
    np.testing.assert_array_equal(decode(with_ogg_checksums(latin))[0], decode(clean)[0])


def test_an_m4a_whose_index_comes_last_says_that_it_cannot_be_piped(tmp_path, encode):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 20 * 16_000)
    with pytest.raises(TonegraphError, match="give its path"):
        decode(encode(tmp_path / "a", noise, 16_000, "ipod", "aac").read_bytes(), piped=True)


def test_a_sound_track_keeps_the_time_of_its_picture(tmp_path, sweep, encode):
    path = encode(tmp_path / "film.mp4", sweep(2, 48_000), 48_000, "mp4", "aac", video=True, delay_s=1)
    frames, rate = decode(path.read_bytes())
    assert np.isnan(frames).sum() / rate == pytest.approx(1, abs=0.03)
    assert len(frames) / rate == pytest.approx(3, abs=0.05)


def test_sound_that_begins_later_than_ffmpeg_looks_ahead_is_not_lost(tmp_path, sweep, encode, remux):
    sound = encode(tmp_path / "a", sweep(30, 8_000), 8_000, "wav", "pcm_s16le")
    late = encode(tmp_path / "b", sweep(1, 8_000), 8_000, "matroska", "pcm_s16le", delay_s=25)
    with remux(tmp_path / "both", sound, late).open("rb") as file, Decoder(file, "both", track=2) as decoder:
        assert decoder.begins_s == pytest.approx(25)


def test_eight_planar_channels(tmp_path, sweep, encode):
    frames = np.zeros((48_000, 8), np.float32)
    frames[:, 1] = sweep(1, 48_000)
    path = encode(tmp_path / "a.m4a", frames, 48_000, "ipod", "aac")
    assert likeness(read_audio(path), sweep(1, 16_000)) > 0.98


def test_a_change_of_format_midway_keeps_pitch_and_length(tmp_path, sweep, encode):
    bare = {"id3v2_version": "0", "write_xing": "0"}
    first = encode(tmp_path / "a", sweep(2, 44_100), 44_100, "mp3", "libmp3lame", options=bare)
    tone = np.sin(2 * np.pi * 1000 * np.arange(64_000) / 32_000)[:, None].repeat(2, 1) / 2
    second = encode(tmp_path / "b", tone, 32_000, "mp3", "libmp3lame", options=bare)
    frames, rate = decode(first.read_bytes() + second.read_bytes())
    assert len(frames) / rate == pytest.approx(4, abs=0.2)
    assert np.abs(np.fft.rfft(frames[-rate:, 0])).argmax() == 1000


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("stated", [0, 2, 4_000, 63_998, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wrong_wav_length_loses_nothing(sweep, stated, piped):
    data = wav(sweep(2, 16_000))
    np.testing.assert_array_equal(decode(with_length(data, stated), piped)[0], decode(data)[0])


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("format", ["WAV", "RF64"])
@pytest.mark.parametrize(
    "tag",
    [
        b"LIST" + struct.pack("<I", 5000) + b"INFO" + b"x" * 4996,
        b"ID3\3\0\0\0\0\0\x7f" + b"y" * 127,
        b"TAG" + b"z" * 125,
    ],
    ids=["LIST", "ID3v2", "ID3v1"],
)
def test_trailing_tags_are_not_played(sweep, tag, format, piped):
    for data in (wav(sweep(1, 16_000), format=format), wav(sweep(1, 8_001), 8_000, "ULAW", format)):
        np.testing.assert_array_equal(decode(data + tag, piped)[0], decode(data)[0])


@pytest.mark.parametrize("format", ["flac", "ipod", "webm"])
def test_a_file_cut_short_ends_in_a_gap(tmp_path, sweep, encode, format):
    codec = {"flac": "flac", "ipod": "aac", "webm": "libopus"}[format]
    options = {"movflags": "faststart"} if format == "ipod" else None
    data = encode(tmp_path / "a", sweep(4, 48_000), 48_000, format, codec, options=options).read_bytes()
    frames, rate = decode(data[: len(data) // 2])
    assert len(frames) / rate == pytest.approx(4, abs=0.05)
    assert 1 < np.isnan(frames).sum() / rate < 3


@pytest.mark.parametrize(("format", "codec"), [("flac", "flac"), ("ogg", "libopus"), ("ipod", "aac")])
def test_damage_in_the_middle_is_a_gap_and_later_times_stay_true(tmp_path, sweep, encode, format, codec):
    data = bytearray(encode(tmp_path / "a", sweep(6, 48_000), 48_000, format, codec).read_bytes())
    middle, size = len(data) // 2, len(data) // 20
    data[middle : middle + size] = b"\xa5" * size
    frames, rate = decode(bytes(data))
    assert np.isnan(frames).any()
    assert likeness(frames[5 * rate :, 0], sweep(6, rate)[5 * rate :]) > 0.98


@pytest.fixture(scope="module")
def opus(tmp_path_factory, sweep, encode):
    """12 s in packets of 20 ms."""
    return encode(tmp_path_factory.mktemp("opus") / "a", sweep(12, 48_000), 48_000, "webm", "libopus")


def time_of(frames, rate):
    """Where in the sweep a stretch of it begins, from its pitch."""
    pitch = np.abs(np.fft.rfft(frames[: rate // 4, 0] * np.hanning(rate // 4), 4 * rate)).argmax() / 4
    return (pitch - 200) / 80 - 1 / 8


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("every", [7, 20, 150])
def test_lost_packets_are_filled_and_counted(tmp_path, opus, remux, every, piped):
    data = remux(tmp_path / "a", opus, retime=lambda n, ms: None if n % every == 5 else ms).read_bytes()
    frames, decoder = decode_with(data, piped)
    assert np.isfinite(frames).all() and len(frames) / 48_000 == pytest.approx(12, abs=0.03)
    assert decoder.filled_s == pytest.approx(0.02 * len(range(5, 600, every)), abs=0.03)
    assert time_of(frames[11 * 48_000 :], 48_000) == pytest.approx(11, abs=0.06)
    assert time_of(decode(data, piped, start_s=9.5)[0], 48_000) == pytest.approx(9.5, abs=0.06)


@given(stalls=st.dictionaries(st.sampled_from([30, 150, 300, 450]), st.integers(15, 900), min_size=1))
def test_packets_that_are_only_late_change_no_sample(tmp_path_factory, opus, remux, stalls):
    def retime(index, ms):
        return max([ms] + [20 * at + late for at, late in stalls.items() if index >= at])

    frames, decoder = decode_with(
        remux(tmp_path_factory.mktemp("late") / "a", opus, retime=retime).read_bytes()
    )
    np.testing.assert_array_equal(frames, decode(opus.read_bytes())[0])
    assert (decoder.filled_s, decoder.cut_short) == (0, None)


@pytest.mark.parametrize("pace", [0.97, 1.03])
def test_a_drifting_clock_is_followed_and_is_no_damage(tmp_path, opus, remux, pace):
    frames, decoder = decode_with(remux(tmp_path / "a", opus, retime=lambda _, ms: ms * pace).read_bytes())
    assert len(frames) / 48_000 == pytest.approx(12 * pace, abs=0.05)
    assert (decoder.filled_s, decoder.cut_short) == (0, None)


@pytest.mark.parametrize(
    ("format", "codec", "rate"),
    [
        ("asf", "wmav2", 16_000),
        ("asf", "wmav2", 8_000),
        ("avi", "aac", 16_000),
        ("matroska", "aac", 8_000),
        ("mpegts", "mp2", 48_000),
        ("flv", "aac", 16_000),
        ("wav", "g722", 16_000),
        ("wav", "adpcm_ima_wav", 16_000),
    ],
)
def test_an_intact_file_has_nothing_missing(tmp_path, short_speech, encode, format, codec, rate):
    data = encode(tmp_path / "a", short_speech[: 6 * rate], rate, format, codec).read_bytes()
    length_s = len(short_speech[: 6 * rate]) / rate
    for start_s in (0, 2.5):
        frames, decoder = decode_with(data, start_s=start_s)
        assert np.isfinite(frames).all() and (decoder.filled_s, decoder.cut_short) == (0, None)
        assert len(frames) / rate == pytest.approx(length_s - start_s, abs=0.3)


@pytest.mark.parametrize(
    ("format", "first", "second"),
    [
        ("ogg", ("libopus", 48_000, 1), ("libopus", 48_000, 1)),
        ("ogg", ("libopus", 48_000, 1), ("libopus", 48_000, 2)),
        ("ogg", ("vorbis", 44_100, 2), ("libopus", 48_000, 1)),
        ("wav", ("pcm_s16le", 16_000, 1), ("pcm_s24le", 44_100, 2)),
        ("mpegts", ("mp2", 48_000, 1), ("mp2", 48_000, 1)),
    ],
)
def test_joined_files_share_one_timeline(tmp_path, sweep, encode, format, first, second):
    data = b""
    for half, (codec, rate, channels) in enumerate([first, second]):
        samples = np.tile(sweep(8, rate)[4 * half * rate :][: 4 * rate, None], channels)
        data += encode(tmp_path / "a", samples, rate, format, codec).read_bytes()
    for start_s in (0, 3, 6):
        frames, rate = decode(data, start_s=start_s)
        assert len(frames) / rate == pytest.approx(8 - start_s, abs=0.06)
        assert time_of(frames[(7 - start_s) * rate :], rate) == pytest.approx(7, abs=0.06)


def test_a_piped_ogg_that_changes_format_says_so(tmp_path, sweep, encode):
    parts = [np.tile(sweep(1, 48_000)[:, None], channels) for channels in (1, 2)]
    data = b"".join(encode(tmp_path / "a", part, 48_000, "ogg", "libopus").read_bytes() for part in parts)
    with pytest.raises(TonegraphError, match="changes its format"):
        decode(data, piped=True)


@pytest.mark.parametrize(
    ("format", "codec", "piped"),
    [
        ("wav", "pcm_s16le", False),
        ("wav", "pcm_mulaw", True),
        ("aiff", "pcm_s16be", False),
        ("au", "pcm_s16be", False),
        ("mp3", "libmp3lame", False),
    ],
)
def test_a_file_shorter_than_its_header_says_is_noticed(tmp_path, sweep, encode, format, codec, piped):
    data = encode(tmp_path / "a", sweep(4, 16_000), 16_000, format, codec).read_bytes()
    half = data[: len(data) // 2]
    assert decode_with(half, piped)[1].cut_short == pytest.approx((2, 4), abs=0.15)
    assert decode_with(half, piped, end_s=1)[1].cut_short is decode_with(data, piped)[1].cut_short is None


@pytest.mark.parametrize("unknown", [0, 0x7FFFF000, 0x80000000, 0xFFFFFFFF])
def test_a_header_that_states_no_length_is_not_cut_short(sweep, unknown):
    assert decode_with(with_length(wav(sweep(1, 16_000)), unknown))[1].cut_short is None


@pytest.mark.parametrize("raw", [None, RawFormat(None, 8_000)])
@pytest.mark.parametrize(
    ("name", "subtype"), [("a.GSM", "GSM610"), ("a.ulaw", "ULAW"), ("a.al", "ALAW"), ("a.g722", None)]
)
def test_a_phone_systems_files_need_no_options(tmp_path, sweep, encode, name, subtype, raw):
    if subtype:
        data = wav(sweep(2, 8_000), 8_000, subtype, "RAW")
    else:
        data = encode(tmp_path / "a", sweep(2, 16_000), 16_000, "g722", "g722").read_bytes()
    # A recorder may stop within a packet.
    frames, rate = decode(data[:-3], raw=raw, name=name)
    assert len(frames) / rate == pytest.approx(2, abs=0.03)
    assert time_of(frames[rate:], rate) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(
    ("encoding", "subtype"), [("s16le", "PCM_16"), ("f32le", "FLOAT"), ("mulaw", "ULAW")]
)
def test_raw_samples(sweep, encoding, subtype):
    stereo = sweep(1, 8_000)[:, None] * [1, -0.5]
    frames, rate = decode(wav(stereo, 8_000, subtype, "RAW"), True, RawFormat(encoding, 8_000, 2))
    assert rate == 8_000
    np.testing.assert_allclose(frames, stereo, atol=0.02)


@pytest.mark.parametrize(("format", "codec", "rate", "channels"), CODECS)
def test_a_header_outranks_a_raw_format(tmp_path, sweep, encode, format, codec, rate, channels):
    data = encode(
        tmp_path / "a", np.tile(sweep(0.3, rate)[:, None], channels), rate, format, codec
    ).read_bytes()
    np.testing.assert_array_equal(decode(data, raw=RawFormat("mulaw", 8_000))[0], decode(data)[0])


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize(
    ("format", "codec"), [("wav", "pcm_s16le"), ("ogg", "libopus"), ("mp3", "libmp3lame")]
)
def test_files_joined_by_cat_are_all_heard(tmp_path, sweep, encode, format, codec, piped):
    parts = [encode(tmp_path / "a", sweep(2, 48_000), 48_000, format, codec).read_bytes() for _ in range(2)]
    frames, rate = decode(b"".join(parts), piped)
    assert np.isfinite(frames).sum() / rate == pytest.approx(4, abs=0.15)


@pytest.mark.parametrize("raw", [None, RawFormat()])
def test_a_pipe_is_decoded_while_it_is_open_and_can_be_called_off(sweep, raw):
    data = wav(sweep(3, 16_000), format="RAW") if raw else with_length(wav(sweep(3, 16_000)), 0xFFFFFFFF)
    reading, writing = os.pipe()
    stop, heard = threading.Event(), 0
    threading.Thread(target=os.write, args=(writing, data), daemon=True).start()
    deadline = threading.Timer(60, os.close, [writing])
    deadline.start()
    with io.BufferedReader(StoppablePipe(reading, stop)) as file, Decoder(file, "-", raw) as decoder:
        for frames, _ in decoder.blocks(0.1):
            heard += len(frames)
            if heard > 2.7 * 16_000:
                stop.set()
    assert deadline.is_alive()
    deadline.cancel()
    os.close(reading), os.close(writing)
    assert heard > 2.7 * 16_000


def test_read_audio_is_finite_and_finds_the_live_channel(tmp_path, sweep):
    stereo = np.stack([np.zeros(16_000, np.float32), sweep(1, 16_000)], 1)
    stereo[100, 1], stereo[200, 0] = np.nan, np.inf
    (tmp_path / "a.wav").write_bytes(wav(stereo, subtype="FLOAT"))
    mono = read_audio(tmp_path / "a.wav")
    assert mono.dtype == np.float32 and np.isfinite(mono).all()
    np.testing.assert_allclose(mono[2000:], stereo[2000:, 1], atol=1e-3)
    assert not read_audio(tmp_path / "a.wav", channel=1).any()
    with pytest.raises(TonegraphError, match="no channel 3"):
        read_audio(tmp_path / "a.wav", channel=3)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not audio"),
        (b"file,speaker\n" * 500, "not audio"),
        (wav(np.zeros(0)), "no audio could be decoded"),
        (wav(np.zeros(0)) + b"LIST\4\0\0\0INFO", "no audio could be decoded"),
        (wav(np.zeros(10), 100), "100 Hz"),
        (wav(np.zeros((10, 65))), "65 channel"),
        (b"\0\0\0\x10ftypM4A \0\0\0\0", "cut off or damaged"),
        (b"RIFX" + wav(np.zeros(10))[4:], "big-endian"),
    ],
    ids=["empty", "text", "no samples", "only tags", "rate", "channels", "no index", "RIFX"],
)
def test_bad_files_are_named(data, message):
    with pytest.raises(TonegraphError, match=message):
        decode(data)


def test_a_start_past_the_end(sweep):
    with pytest.raises(TonegraphError, match=r"no audio from 30 s on: it is 1\.0 s long"):
        decode(wav(sweep(1, 16_000)), start_s=30)


def test_only_the_named_local_file_is_opened(tmp_path, sweep, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.wav").write_bytes(wav(sweep(1, 16_000)))
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/other.wav"
        playlists = {
            "list.ffconcat": "ffconcat version 1.0\nfile other.wav\n",
            "list.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n",
        }
        for name, text in playlists.items():
            (tmp_path / name).write_text(text)
        for path in (*playlists, url, "file:other.wav", "concat:other.wav|other.wav"):
            with pytest.raises(TonegraphError):
                read_audio(path)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@given(
    block_s=st.floats(0.001, 3), start_s=st.floats(0, 2.9), length_s=st.floats(0.01, 2), piped=st.booleans()
)
def test_block_size_and_stretch_change_no_sample(sweep, block_s, start_s, length_s, piped):
    samples = sweep(3, 8_000)
    stretch = {"start_s": start_s, "end_s": start_s + length_s}
    frames, _ = decode(wav(samples, 8_000, "FLOAT"), piped, block_s=block_s, **stretch)
    np.testing.assert_array_equal(frames[:, 0], samples[round(start_s * 8e3) : round(stretch["end_s"] * 8e3)])


@pytest.mark.parametrize(("format", "codec", "rate", "channels"), CODECS)
def test_fuzzed_headers_decode_or_are_refused(tmp_path, sweep, encode, format, codec, rate, channels):
    clean = encode(
        tmp_path / "a", np.tile(sweep(0.3, rate)[:, None], channels), rate, format, codec
    ).read_bytes()
    random = np.random.default_rng(0)
    for trial in range(60):
        data = np.frombuffer(clean, np.uint8).copy()
        data[random.integers(0, [60, 400, len(data)][trial % 3], 3)] = random.integers(0, 256, 3)
        with suppress(TonegraphError):
            frames, _ = decode(data.tobytes(), piped=trial % 2 == 1)
            assert frames.dtype == np.float32 and frames.size
