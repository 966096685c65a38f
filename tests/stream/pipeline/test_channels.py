import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tonegraph.core.errors import TonegraphError
from tonegraph.core.twin_channels import TwinFinder
from tonegraph.models.vad.gate import SpeechGate
from tonegraph.stream.pipeline.segmentation import find_speech, speech_channel

RATE, LENGTH = 16_000, 128_000
TIME = np.arange(LENGTH) / RATE


def delayed(samples, seconds):
    return np.pad(samples, (round(seconds * RATE), LENGTH))[:LENGTH]


def noise(level, seed=0):
    return level * np.random.default_rng(seed).standard_normal(LENGTH)


def in_room(samples, seed=0):
    """As much reverberation as direct sound, which dies away in half a second."""
    response = noise(1, seed)[:8_000] * np.logspace(0, -3, 8_000)
    response[40] += np.linalg.norm(response)
    size = 2 * LENGTH
    spectrum = np.fft.rfft(samples, size) * np.fft.rfft(response / np.linalg.norm(response), size)
    return np.fft.irfft(spectrum)[:LENGTH]


def chords():
    notes = 220 * 2 ** (np.array([0, 5, 7, 3, 8, 2, 10, 5])[TIME.astype(int)] / 12)
    return 0.1 * sum(np.sin(2 * np.pi * notes * ratio * TIME) for ratio in (1, 1.25, 1.5, 2, 3))


def stack(*channels):
    return np.stack(channels, 1).astype(np.float32)


def spans(utterances):
    return np.array([(utterance.start, utterance.end) for utterance in utterances])


@pytest.fixture(scope="module")
def voices(speech):
    """Each of the clip's two people alone. The second starts while the first talks, and ends after them."""
    runs = [speech[run.piece.start : run.piece.end] for run in find_speech(speech)]
    return delayed(runs[0], 0.3) + delayed(runs[0][:24_000], 6.0), delayed(runs[1], 1.8)


OTHER_CHANNELS = {
    "hum": lambda: [0.3 * np.sin(2 * np.pi * 50 * TIME)],
    "offset": lambda: [np.full(LENGTH, 0.5)],
    "music": lambda: [chords()],
    "hiss": lambda: [noise(0.2)],
    "film": lambda: [0 * TIME, 0 * TIME, 0.8 * np.sin(2 * np.pi * 35 * TIME), chords(), chords()],
}


@pytest.mark.parametrize("kind", OTHER_CHANNELS)
@pytest.mark.parametrize("first", [True, False])
def test_what_is_not_speech_on_other_channels_changes_nothing(hear, voices, kind, first):
    voice, others = 0.1 * voices[0], OTHER_CHANNELS[kind]()
    frames = stack(voice, *others) if first else stack(*others, voice)
    alone, heard = hear(voice, kind="utterance"), hear(frames, kind="utterance")
    assert spans(heard) == pytest.approx(spans(alone), abs=0.07)
    assert {utterance.channel for utterance in heard} == {1 if first else frames.shape[1]}
    assert np.array_equal(speech_channel(frames, RATE), voice.astype(np.float32))


COPIES = {
    "panned": lambda v: (0.1 * v, v),
    "inverted": lambda v: (v, -v),
    "spaced": lambda v: (delayed(v, 0.003), v),
    "late and louder": lambda v: (0.5 * v, delayed(v, 0.11)),
    "echo": lambda v: (0.3 * delayed(v, 0.9), v),
    "bleed": lambda v: (v, 0.3 * in_room(v)),
    "noisy": lambda v: (v + noise(0.005), v + noise(0.005, 1)),
    "music on one side": lambda v: (v + 0.3 * chords(), v),
    "array": lambda v: [delayed(v, 0.001 * n) + noise(0.001, n) for n in range(6)],
    "the most channels": lambda v: [v] * 64,
}


@pytest.mark.parametrize("kind", COPIES)
def test_a_voice_on_several_channels_is_heard_once(hear, voices, kind):
    alone = hear(voices[0], kind="utterance")
    heard = hear(stack(*COPIES[kind](voices[0])), kind="utterance")
    assert spans(heard) == pytest.approx(spans(alone), abs=0.2)
    assert {utterance.speaker for utterance in heard} == {"S1"}


TWO_PEOPLE = {
    "call": lambda a, b: (a, 0.2 * b),
    "a faint caller": lambda a, b: (a, 0.01 * b),
    "call with echo": lambda a, b: (a, b + 0.2 * delayed(a, 0.27)),
    "two microphones": lambda a, b: (a + 0.2 * in_room(b), b + 0.2 * in_room(a, 1)),
    "panned apart": lambda a, b: (a + 0.25 * b, b + 0.25 * a),
}


@pytest.mark.parametrize("kind", TWO_PEOPLE)
def test_people_on_their_own_channels_are_told_apart_while_both_talk(hear, voices, kind):
    heard = hear(stack(*TWO_PEOPLE[kind](*voices)), kind="utterance", channels=2, channel_names=["Ann", "Bo"])
    for number, name in ((1, "Ann"), (2, "Bo")):
        own = [utterance for utterance in heard if utterance.speaker == f"S{number}"]
        assert spans(own) == pytest.approx(spans(hear(voices[number - 1], kind="utterance")), abs=0.45)
        assert {utterance.speaker_name for utterance in own} == {name}
    assert {utterance.speaker for utterance in heard} == {"S1", "S2"}


def test_faint_speech_under_a_tone_that_both_channels_have_gets_a_gate(voices):
    tone = np.sin(2 * np.pi * 3_000 * TIME)
    gates = TwinFinder(2).push(np.pad(stack(tone, 0.1 * voices[0] + tone).T, ((0, 0), (1, 0))))
    assert gates[[5, 30, 60], 1].tolist() == [0, 1, 1]


def test_a_voice_keeps_its_id_whichever_channel_is_the_louder(hear, voices):
    voice, early = voices[0], TIME < 5
    frames = stack(voice * np.where(early, 1, 0.6), delayed(voice, 0.002) * np.where(early, 0.6, 1))
    assert [utterance.speaker for utterance in hear(frames, kind="utterance")] == ["S1", "S1"]


def test_a_count_of_speakers_holds_for_all_channels(hear, voices):
    assert {utterance.speaker for utterance in hear(stack(*voices), kind="utterance", speakers=1)} == {"S1"}


def test_identical_channels_give_the_events_of_mono(hear, voices, assert_same):
    voice = voices[0]
    assert_same(hear(stack(voice, voice)), hear(voice))


@pytest.mark.parametrize(("gain", "hiss"), [(1, 0), (-0.7, 0), (0, 0), (1, 3e-5)])
def test_a_twin_or_silent_channel_needs_no_gate(hear, speech, monkeypatch, gain, hiss):
    gated, push = [], SpeechGate.push
    monkeypatch.setattr(
        SpeechGate, "push", lambda gate, samples: gated.append(len(samples)) or push(gate, samples)
    )
    voice = speech[:LENGTH]
    hear(stack(voice, gain * voice + noise(hiss)))
    assert LENGTH <= sum(gated) < 1.3 * LENGTH


@pytest.fixture(scope="module")
def conversation(hear, voices):
    frames = stack(*TWO_PEOPLE["two microphones"](*voices))
    return frames, hear(frames)


@settings(max_examples=6)
@given(st.lists(st.integers(0, LENGTH), min_size=1, max_size=60))
def test_block_size_changes_nothing(hear, conversation, assert_same, cuts):
    frames, whole = conversation
    assert_same(hear(*np.split(frames, sorted(cuts)), channels=2), whole)


def test_the_number_of_channels_may_change(hear, voices):
    voice = voices[0]
    heard = hear(voice[:90_000], stack(0 * voice, voice)[90_000:], kind="utterance")
    assert [utterance.channel for utterance in heard] == [None, 2]
    assert spans(heard) == pytest.approx(spans(hear(voice, kind="utterance")), abs=0.07)


def test_names_must_fit_the_channels(monitor):
    with pytest.raises(TonegraphError, match="one name for each of 2"):
        monitor.stream(channels=2, channel_names=["Ann"])
