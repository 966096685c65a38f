import subprocess
import sys

import numpy as np
import pytest
import torch

from tonegraph.models.backends.calls import run, together
from tonegraph.models.backends.devices import device_for_batch, open_graph
from tonegraph.models.encoder.inputs import causal_windows, overlapped
from tonegraph.models.encoder.network import Encoder
from tonegraph.models.encoder.shape import EncoderShape
from tonegraph.models.encoder.streaming import SpeechEncoder
from tonegraph.stream import Monitor, TonegraphError
from tonegraph.train.fit.export_encoder import export_encoder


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


@pytest.mark.parametrize("device", ["cpu", "cpu:0"])
def test_runs_in_company_and_in_pieces_are_encoded_as_each_alone_and_whole(device):
    torch.manual_seed(0)
    shape = EncoderShape(width=64, past_hops=3, projection=8)
    graph = open_graph(export_encoder(Encoder(shape)), device, Encoder(shape))
    encoder, random = SpeechEncoder(shape, graph), np.random.default_rng(0)
    runs = [random.standard_normal((hops, 20, 80), np.float32) for hops in (9, 1, 40, 14)]

    def in_pieces(mel, cuts):
        stream, rows = encoder.stream(), []
        for part in np.split(mel, cuts):
            rows.append((yield from stream.push(part)))
        return np.concatenate(rows)

    found = run(together(map(in_pieces, runs, ([1, 2, 3, 4, 5], [], [2, 38], [5, 7]), strict=True)))
    for mel, moments in zip(runs, found, strict=True):
        alone = graph(
            overlapped(mel),
            np.arange(len(mel)),
            causal_windows([0], [len(mel)], 3),
            *(np.zeros((0, *size), np.float32) for size in shape.memory_shapes),
        )
        assert moments == pytest.approx(alone[0], abs=1e-4)


def test_a_cuda_error_is_reported_as_one(monitor, monkeypatch):
    def fail(*_):
        raise torch.OutOfMemoryError("CUDA out of memory.\nMore advice")

    monkeypatch.setattr(Encoder, "forward", fail)
    monkeypatch.setattr("tonegraph.models.runtime.resolve_device", lambda device: "cpu:0")
    with pytest.raises(TonegraphError, match=r"^CUDA failed \(CUDA out of memory.\)"):
        Monitor(monitor.bundle, device="cuda")


@pytest.mark.parametrize(
    ("hours", "workers", "free_gb", "expected"),
    [(0.02, 1, 80, "auto"), (40, 1, 80, "cuda"), (40, 8, 80, "cuda"), (40, 8, 8, "auto"), (40, 1, 0, "auto")],
)
def test_auto_takes_the_gpu_for_a_batch_that_repays_it(
    monitor, monkeypatch, hours, workers, free_gb, expected
):
    monkeypatch.setattr("tonegraph.models.backends.devices._has_cuda_driver", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: free_gb > 0)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (free_gb << 30, 80 << 30))
    assert device_for_batch(monitor.bundle, [hours * 360] * 10, workers) == expected
