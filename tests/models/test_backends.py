import subprocess
import sys

import numpy as np
import pytest
import torch

from tonegraph.models.backends.torch_cuda import load_network
from tonegraph.models.bundle.format import Bundle
from tonegraph.models.encoder.network import Encoder, hop_moments
from tonegraph.models.encoder.shape import EncoderShape
from tonegraph.models.fusion.model import FusionModel
from tonegraph.stream import Monitor, TonegraphError
from tonegraph.stream.replay.decoder import read_audio
from tonegraph.train.data.corpus import read_corpus

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.fixture(params=["torch on the CPU", pytest.param("cuda", marks=needs_gpu)])
def float_monitor(request):
    if request.param == "cuda":
        return Monitor(device="cuda")
    torch.set_num_threads(1)
    monitor = Monitor(device="cpu")
    # Any device name but "cpu" takes the path that CUDA takes.
    monitor._networks.model = FusionModel(monitor.bundle, "cpu:0")
    return monitor


def probabilities(monitor, recordings):
    events = (
        event for audio in recordings for event in monitor.analyse(audio, sample_rate=16_000, speakers=1)
    )
    return np.array([list(event.probabilities.values()) for event in events if event.type == "utterance"])


def test_float_and_int8_give_nearly_the_same_probabilities(monitor, float_monitor, demo_clip):
    audio = [read_audio(demo_clip)]
    assert probabilities(float_monitor, audio) == pytest.approx(probabilities(monitor, audio), abs=0.04)


def test_float_and_int8_agree_on_98_percent_of_real_utterances(monitor, float_monitor, data):
    audio = [clip.audio() for clip in [c for c in read_corpus(data / "crema-d") if c.split == "test"][::4]]
    eight_bit, floating = (probabilities(one, audio).argmax(1) for one in (monitor, float_monitor))
    assert np.mean(eight_bit == floating) >= 0.98


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_cuda_without_a_gpu_is_a_clear_error():
    with pytest.raises(TonegraphError, match="no CUDA GPU"):
        Monitor(device="cuda")


def test_the_cpu_path_never_imports_torch(demo_clip):
    program = (
        "import sys; from tonegraph.stream import Monitor;"
        "print(len(list(Monitor().analyse(sys.argv[1]))) > 50, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program, demo_clip], text=True).split() == [
        "True",
        "False",
    ]


@torch.no_grad()
def test_the_encoder_streams_as_it_trains():
    torch.manual_seed(0)
    encoder, mel = Encoder(EncoderShape(width=64)), torch.randn(14 * 20, 80)
    state, moments = [torch.zeros(shape) for shape in encoder.shape.state_shapes], []
    for first, last in ((0, 1), (1, 12), (12, 14)):
        output, _, *state = encoder.step(mel[20 * first : 20 * last], torch.arange(first, last), *state)
        moments.append(output)
    whole = hop_moments(encoder(mel[None], torch.arange(14)[None]))[0]
    torch.testing.assert_close(torch.cat(moments), whole, atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_every_vertex_the_motif_and_the_trust_inform_the_gnn():
    network = load_network(Bundle.load(), "gnn")
    rows, state = torch.zeros(5, network.summary_width + 47), torch.zeros(5, 1, network.shape.width)
    for span in (*network.spans, slice(-47, -3), slice(-2, -1)):
        changed = rows.clone()
        changed[:, span] = 1
        assert (network.step(changed, state)[0] - network.step(rows, state)[0]).abs().max() > 1e-3


@pytest.mark.parametrize("name", ["encoder", "gnn"])
@torch.no_grad()
def test_a_batch_of_streams_equals_each_alone(name):
    torch.manual_seed(0)
    network, calls = load_network(Bundle.load(), name), []
    for first, hops in ((0, 3), (12, 1), (4, 13)):
        if name == "encoder":
            state = [torch.randn(shape) for shape in network.shape.state_shapes]
            calls.append([torch.randn(20 * hops, 80), torch.arange(first, first + hops), *state])
        else:
            calls.append(
                [torch.randn(hops, network.summary_width + 47), torch.randn(5, 1, network.shape.width)]
            )
    alone = [network.step(*call) for call in calls]
    torch.testing.assert_close(network.step_many(calls), alone, atol=1e-3, rtol=1e-3)
