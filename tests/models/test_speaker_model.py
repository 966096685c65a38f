import numpy as np
import pytest

from tonegraph.core.acoustics import AcousticStream
from tonegraph.core.voiceprint import cosine
from tonegraph.models.backends.calls import run, together
from tonegraph.models.speaker.model import SpeakerModel
from tonegraph.stream.pipeline.segmentation import find_speech


@pytest.fixture(scope="module")
def runs(speech):
    return [AcousticStream().push(hops[:10]) for _, hops in find_speech(speech) if len(hops) >= 10][:3]


def test_voiceprints_do_not_depend_on_blocks_or_company(runs):
    model = SpeakerModel()
    whole = [run(model.stream().push(frames)) for frames in runs]
    streams, parts = [model.stream() for _ in runs], []
    for hops in (slice(0, 1), slice(1, 4), slice(4, 10)):
        blocks = [frames._make(field[hops] for field in frames) for frames in runs]
        parts.append(run(together(stream.push(block) for stream, block in zip(streams, blocks, strict=True))))
    np.testing.assert_allclose(np.concatenate(parts, 1), whole, atol=1e-3)


def test_torch_reads_the_same_network_from_the_file(runs):
    by_onnx, by_torch = (run(SpeakerModel(d).stream().push(runs[0])) for d in ("cpu", "cpu:0"))
    np.testing.assert_allclose(by_torch, by_onnx, atol=2e-3)
    assert cosine(by_torch.sum(0), by_onnx.sum(0)) > 0.9999
