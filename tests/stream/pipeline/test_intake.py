import io

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

from tonegraph.core.errors import TonegraphError
from tonegraph.core.upsampling import Upsampler
from tonegraph.stream.pipeline.encodings import ENCODINGS
from tonegraph.stream.pipeline.intake import Intake

SUBTYPES = {
    "s16le": "PCM_16", "s24le": "PCM_24", "s32le": "PCM_32", "f32le": "FLOAT", "u8": "PCM_U8",
    "mulaw": "ULAW", "alaw": "ALAW",
}  # fmt: skip
NOISE = np.random.default_rng(0).uniform(-1, 1, (1_000, 2)).astype(np.float32)


def through(intake, *blocks):
    for block in blocks:
        intake.add(block)
    return np.concatenate(list(intake.drain()))


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_each_encoding_decodes_as_libsndfile_does_wherever_the_bytes_are_cut(encoding):
    ramp = np.linspace(-1, 1, 20_000).reshape(-1, 2)
    raw = {"format": "RAW", "subtype": SUBTYPES[encoding], "endian": "LITTLE", "samplerate": 16_000}
    soundfile.write(file := io.BytesIO(), ramp, **raw)
    data = file.getvalue()
    expected, _ = soundfile.read(io.BytesIO(data), channels=2, **raw)
    intake = Intake(16_000, 2, encoding, None, split=True)
    decoded = through(intake, data[:1], bytearray(data[1:1_001]), memoryview(data)[1_001:])
    np.testing.assert_allclose(decoded, expected, atol=1e-7)


@given(st.lists(st.integers(0, 1_000), max_size=6))
def test_telephone_audio_is_resampled_as_soxr_does_it(cuts):
    upsampler = Upsampler(2)
    parts = [upsampler.resample_chunk(part) for part in np.split(NOISE, sorted(cuts))]
    parts.append(upsampler.resample_chunk(NOISE[:0], last=True))
    np.testing.assert_allclose(np.concatenate(parts), soxr.resample(NOISE, 8_000, 16_000), atol=1e-5)


def test_a_calls_hop_is_analysed_with_the_frame_after_it(monitor, speech):
    stream, waits = monitor.stream(8_000), []
    for frame in soxr.resample(speech[:64_000], 16_000, 8_000).reshape(-1, 160):
        waits += [round(stream.time - e.end, 3) for e in stream.push(frame) if e.type == "update"]
    assert set(waits) == {0.02}


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16])
def test_a_memoryview_is_read_by_its_own_type(dtype):
    samples = (NOISE[:, 0] * 30_000).astype(dtype)
    heard = [through(Intake(16_000, 1, "s16le", None, False), s) for s in (samples, memoryview(samples))]
    np.testing.assert_array_equal(*heard)


@pytest.mark.parametrize("size", [16, 48_000])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda x: x * 2**23, "float samples reach"),
        (lambda x: x.astype(float) * 2**31, "float samples reach"),
        (lambda x: (x * 32_767).astype(np.int32), "16-bit values"),
        (lambda x: x[None], "transpose"),
        (lambda x: np.stack([x, x]), "transpose"),
        (lambda x: [x, x[1:]], "not an array"),
        (lambda x: b"\x1a\x45\xdf\xa3" + x.tobytes(), "WebM"),
    ],
)
def test_a_wrong_scale_or_shape_is_named_at_any_block_size(monitor, speech, spoil, cause, size):
    stream = monitor.stream()
    with pytest.raises(TonegraphError, match=cause):
        for block in speech[:48_000].reshape(-1, size):
            stream.push(spoil(block))


def test_integer_bytes_taken_for_floats_are_refused(monitor, speech):
    with pytest.raises(TonegraphError, match="encoding"):
        monitor.stream(encoding="f32le").push((speech * 32_767).astype("<i2").tobytes()[:96_000])


def test_floats_at_16_bit_scale_are_heard_and_are_not_clipping(monitor, speech):
    stream = monitor.stream()
    assert "update" in {event.type for event in stream.push(speech[:24_000] * 32_768)}
    assert not stream.status().clipping
