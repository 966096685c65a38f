import numpy as np
import onnx
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file
from transformers import WhisperConfig, WhisperModel

from tonegraph.core.mel import FRAMES_PER_HOP, MEL_BANDS
from tonegraph.models.backends.calls import run, together
from tonegraph.models.backends.devices import open_graph
from tonegraph.models.bundle.format import SHIPPED
from tonegraph.models.encoder.inputs import overlapped
from tonegraph.models.encoder.network import Encoder
from tonegraph.models.encoder.shape import EncoderShape
from tonegraph.models.encoder.streaming import SpeechEncoder
from tonegraph.train.fit import whisper_weights
from tonegraph.train.fit.export_encoder import export_encoder
from tonegraph.train.shipped.encoders import from_graph
from tonegraph.train.shipped.whole_runs import encoder_inputs

SHAPE = EncoderShape("random", 64, layers=3, past_hops=3, projection=8)
HOPS = 9
MEL = np.random.default_rng(0).normal(0.3, 0.4, (HOPS, FRAMES_PER_HOP, MEL_BANDS)).astype(np.float32)


def whole(shape, mel):
    return encoder_inputs(shape, torch.from_numpy(overlapped(mel)), [len(mel)])


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    return Encoder(SHAPE).eval().requires_grad_(False)


@pytest.fixture(scope="module")
def quantised(network):
    return export_encoder(network, [whole(SHAPE, MEL)])


@pytest.fixture(scope="module")
def exact(network):
    return SpeechEncoder(SHAPE, open_graph(export_encoder(network)))


@given(st.sets(st.integers(1, HOPS - 1)))
def test_streaming_in_any_blocks_and_company_equals_trainings_pass(network, exact, cuts):
    ours, other = exact.stream(), exact.stream()
    parts = [run(together([other.push(MEL[::-2]), ours.push(mel)]))[1] for mel in np.split(MEL, sorted(cuts))]
    # The file holds half-precision weights.
    np.testing.assert_allclose(np.concatenate(parts), network(*whole(SHAPE, MEL))[0], atol=2e-3)


def test_eight_bits_cost_little_and_torch_reads_them_back(network, quantised):
    expected = network(*whole(SHAPE, MEL))[0].numpy()
    by_onnx = run(SpeechEncoder(SHAPE, open_graph(quantised)).stream().push(MEL))
    by_torch = from_graph(SHAPE, quantised)(*whole(SHAPE, MEL))[0].detach().numpy()
    for found in (by_onnx, by_torch):
        assert 0 < np.std(found - expected) < 0.03 * np.std(expected)


@pytest.mark.parametrize("model", SHIPPED)
def test_shipped_weights_are_signed_and_cannot_saturate_a_processor_without_vnni(model):
    stored = onnx.load(SHIPPED[model] / "encoder.onnx").graph.initializer
    codes = [onnx.numpy_helper.to_array(tensor) for tensor in stored if tensor.name.endswith(".codes")]
    assert {array.dtype.name for array in codes} == {"int8"}
    assert 2 * 255 * max(int(np.abs(array).max()) for array in codes) < 2**15


def test_whispers_weights_give_whispers_frames(tmp_path, monkeypatch):
    torch.manual_seed(0)
    sizes = {
        "d_model": 64,
        "encoder_attention_heads": 1,
        "decoder_attention_heads": 1,
        "encoder_ffn_dim": 256,
    }
    config = WhisperConfig(
        **sizes, encoder_layers=3, decoder_layers=1, max_source_positions=HOPS * 10, init_std=0.1
    )
    theirs = WhisperModel(config).encoder.eval()
    save_file({f"model.encoder.{k}": v for k, v in theirs.state_dict().items()}, tmp_path / "weights")
    monkeypatch.setattr(whisper_weights, "download_weights", lambda *_: tmp_path / "weights")
    shape = EncoderShape("tiny", 64, layers=2, full_rate_layers=2, taps=1, rehears=True)
    # Our convolutions are causal, so each frame reads the mel that Whisper's reads one frame later.
    mel = MEL.reshape(-1, MEL_BANDS).copy()
    mel[-2:] = 0
    with torch.no_grad():
        found = whisper_weights.pretrained_encoder(shape).taps(*whole(shape, mel.reshape(MEL.shape)))[0]
        late = torch.from_numpy(np.roll(mel, 1, 0).T)[None]
        frames = theirs(late, output_hidden_states=True).hidden_states[2][0]
    expected = torch.nn.functional.layer_norm((frames[::2] + frames[1::2]) / 2, (64,))
    np.testing.assert_allclose(found.flatten(0, 1)[1:], expected[1:], atol=0.03)
