import numpy as np
import pytest
import torch

from tonegraph.models.backends.calls import run
from tonegraph.models.papers.liu.deep_spectrum import deep_spectrum
from tonegraph.models.papers.torch_support import torch_device
from tonegraph.models.runtime import load_model
from tonegraph.stream.pipeline.hop_features import FeatureExtractor
from tonegraph.stream.pipeline.segmentation import cut_hops
from tonegraph.stream.pipeline.utterance import conclude_whole
from tonegraph.train.recipe import Run
from tonegraph.train.recipes.papers.liu import Liu
from tonegraph.train.training import Data, train

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize(("choice", "expected"), [("auto", "cuda"), ("cuda", "cuda"), ("cpu", "cpu")])
def test_a_gpu_is_used_where_there_is_one(monkeypatch, choice, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert torch_device(choice).type == expected


def test_few_processes_share_a_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    jobs = [Liu(Liu.Settings()).extraction_jobs(Run(device=device, jobs=8)) for device in ("auto", "cpu")]
    assert jobs == [2, 8]


def test_asking_for_a_gpu_that_is_not_there_is_one_line(research, corpus, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert "no CUDA GPU" in research("evaluate", corpus, "--device", "cuda", recipe="liu").refusal


@needs_gpu
@pytest.mark.parametrize("recipe", ["liu", "resnet"])
def test_a_bundle_trained_on_cuda_gives_the_same_on_the_cpu(corpus, small, tone, tmp_path, recipe):
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    bundle = train(Data(corpus), recipe, tmp_path / "m", small[recipe], Run()).bundle
    assert torch.cuda.max_memory_allocated() > before
    features = run(FeatureExtractor(None).push(cut_hops(tone(200, 1))))
    models = [load_model(bundle, device) for device in ("auto", "cpu")]
    assert [model.device for model in models] == ["cuda", "cpu"]
    ours, theirs = (run(conclude_whole(model, features)).verdict.prediction for model in models)
    np.testing.assert_allclose(ours.probabilities, theirs.probabilities, atol=0.02)
    np.testing.assert_allclose(ours.dimensions, theirs.dimensions, atol=0.02)


@needs_gpu
def test_deep_spectrum_on_cuda_equals_the_cpus(narrow_vgg, tone):
    on_gpu, on_cpu = (deep_spectrum([tone(200, 1)], 224, torch.device(name)) for name in ("cuda", "cpu"))
    np.testing.assert_allclose(on_gpu, on_cpu, atol=0.01)
