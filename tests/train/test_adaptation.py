import numpy as np
import pytest

from tonegraph.core.errors import TonegraphError
from tonegraph.models.bundle.format import Bundle, pack
from tonegraph.stream import Monitor
from tonegraph.train.adaptation import HeadSettings, Utterances, adapt, fit_head
from tonegraph.train.data.clip import Clip
from tonegraph.train.recipe import Run

BASE = np.array([0.6, 0.3, 0.1])


def utterances(seed, place, count=60):
    """The base always says label 0. Element 0 tells label 1 from the new label 3; `place` is the room."""
    random = np.random.default_rng(seed)
    labels, embeddings = np.resize([1, 3], count), 0.3 * random.standard_normal((count, 12))
    embeddings[:, 0] += labels - 2
    embeddings[:, place] += 3
    return Utterances(np.tile(BASE, (count, 1)), embeddings, np.ones(count), labels, np.arange(count) % 5)


@pytest.fixture(scope="module")
def head():
    return fit_head(utterances(0, place=1), 4, HeadSettings(), np.random.default_rng(0))


def test_speech_like_the_clips_gets_their_labels(head):
    unseen = utterances(1, place=1)
    odds = head.apply(unseen.probabilities, unseen.embeddings)
    assert np.mean(odds.argmax(axis=1) == unseen.labels) > 0.7
    np.testing.assert_allclose(odds.sum(axis=1), 1)


def test_other_speech_and_sure_verdicts_of_a_lacking_label_stand(head):
    other = utterances(1, place=2)
    np.testing.assert_array_equal(head.apply(other.probabilities, other.embeddings), [[*BASE, 0]] * 60)
    sure = np.tile([0.05, 0.05, 0.9], (60, 1))
    assert set(head.apply(sure, utterances(1, place=1).embeddings).argmax(axis=1)) == {2}


@pytest.fixture(scope="module")
def adapted(monitor, call):
    spans = [(e.start, e.end) for e in monitor.analyse(call) if e.type == "utterance"]
    clips = [Clip(call, "own/ann", "musing", start=a, end=b + n / 10) for a, b in spans for n in range(4)]
    return adapt(monitor.bundle, clips, Run(device="cpu"))


def test_only_the_labels_change_in_the_monitor(monitor, adapted, call):
    before, after = (
        [e for e in m.analyse(call) if e.type in ("update", "utterance")]
        for m in (monitor, Monitor(adapted, device="cpu"))
    )
    kept = [[(e.start, e.end, e.speaker, e.baseline, e.dimensions) for e in run] for run in (before, after)]
    assert kept[0] == kept[1]
    assert all(list(event.probabilities) == [*monitor.labels, "musing"] for event in after)
    assert {event.type for event in after if event.emotion == "musing"} == {"update", "utterance"}


def test_an_adapted_model_is_adapted_again(adapted, call, tmp_path):
    adapt(adapted, [Clip(call, "own/bo", "wry")], Run(device="cpu")).save(tmp_path / "m")
    again = Monitor(tmp_path / "m", device="cpu")
    assert again.labels[-2:] == ["musing", "wry"]
    assert any(event.type == "utterance" for event in again.analyse(call))


@pytest.mark.parametrize("change", [{"weights": np.zeros((3, 3), np.float32)}, {"more": np.zeros(1)}])
def test_a_head_that_does_not_fit_is_refused(adapted, change):
    name = "head-v1-1.safetensors"
    broken = Bundle.build(adapted.manifest, adapted.files | {name: pack(adapted.arrays(name) | change)})
    with pytest.raises(TonegraphError, match="damaged"):
        Monitor(broken, device="cpu")
