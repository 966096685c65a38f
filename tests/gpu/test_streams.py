"""The monitor on CUDA. Without a GPU, the same code runs in torch on the CPU."""

import warnings

import numpy as np
import pytest
import torch

from tonegraph.models.backends.torch_cuda import TorchGraph
from tonegraph.stream import Monitor

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.fixture(
    scope="module",
    params=[
        ("cpu:0", "default"),
        pytest.param(("cuda", "default"), marks=needs_gpu),
        pytest.param(("cuda", "fast"), marks=needs_gpu),
    ],
    ids="-".join,
)
def in_torch(request):
    device, model = request.param
    with pytest.MonkeyPatch.context() as patch:
        # Any device name but "cpu" takes the path that CUDA takes.
        if device != "cuda":
            patch.setattr("tonegraph.models.runtime.resolve_device", lambda _: device)
        return Monitor(model, device="cuda")


def events_of(monitor, clips, parts=1):
    streams = [monitor.stream(session="test") for _ in clips]
    blocks = zip(*([*np.array_split(clip, parts), None] for clip in clips), strict=True)
    pushes = [monitor.push_many(streams, moment) for moment in blocks]
    return [[event for events in own for event in events] for own in zip(*pushes, strict=True)]


def test_it_says_what_the_cpu_says_and_where_it_ran(in_torch, speech):
    (ours,), (theirs,) = (events_of(m, [speech[:200_000]]) for m in (in_torch, Monitor(in_torch.bundle)))
    assert ours[0].device == ours[0].settings["device"] == in_torch.device != theirs[0].device == "cpu"
    ours, theirs = ([e for e in events if e.type == "utterance"] for events in (ours, theirs))
    assert [(e.start, e.end, e.speaker) for e in ours] == [(e.start, e.end, e.speaker) for e in theirs] != []
    # The CPU rounds the encoder's activations to 8 bits.
    for one, other in zip(ours, theirs, strict=True):
        assert one.probabilities == pytest.approx(other.probabilities, abs=0.06)


def test_company_and_block_size_change_no_result(in_torch, speech, assert_same):
    clips = [speech[:70_000], speech[60_000:130_000], speech[150_000:200_000]]
    for events, clip in zip(events_of(in_torch, clips, parts=9), clips, strict=True):
        assert_same(events, events_of(in_torch, [clip])[0])


def test_state_stays_on_the_device_and_streams_share_each_call(in_torch, speech, monkeypatch):
    streams, passes, run = [in_torch.stream() for _ in range(4)], [], TorchGraph.passes

    def spy(graph, inputs):
        (own,) = inputs
        passes.append((type(graph._network).__name__, [type(x) for x in own]))
        return run(graph, [own])

    in_torch.push_many(streams, [speech[:25_600]] * 4)
    monkeypatch.setattr(TorchGraph, "passes", spy)
    assert [len(events) for events in in_torch.push_many(streams, [speech[25_600:28_800]] * 4)] == [1] * 4
    kinds = dict(passes)
    assert len(kinds) == len(passes)
    for network in ("VoiceActivityNetwork", "Encoder"):
        assert kinds[network][-1] is torch.Tensor


@needs_gpu
def test_each_call_waits_for_the_gpu_once(speech, monkeypatch):
    monitor, passes, run = Monitor(device="cuda"), [], TorchGraph.passes
    streams = [monitor.stream() for _ in range(4)]
    monitor.push_many(streams, [speech[:25_600]] * 4)
    monkeypatch.setattr(TorchGraph, "passes", lambda *arguments: passes.append(1) or run(*arguments))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            monitor.push_many(streams, [speech[25_600:28_800]] * 4)
        finally:
            torch.cuda.set_sync_debug_mode("default")
    waits = [warning for warning in caught if "called a synchronizing" in str(warning.message)]
    assert len(waits) == len(passes) > 0
