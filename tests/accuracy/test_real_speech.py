"""Floors under the model card's figures, on samples of the same test speakers."""

import numpy as np

from tonegraph.core.timing import RATE
from tonegraph.stream.pipeline.segmentation import find_speech
from tonegraph.stream.replay.decoder import read_audio
from tonegraph.train.data.augment import reverberate, telephone
from tonegraph.train.data.corpus import read_corpus
from tonegraph.train.evaluate.results import summarise
from tonegraph.train.evaluate.scoring import score_clip, score_events


def held_out(data, corpus):
    return [clip for clip in read_corpus(data / corpus) if clip.split == "test"]


def test_unseen_actors_are_found_and_understood(monitor, data):
    scores = {clip: score_clip(monitor, clip) for clip in held_out(data, "crema-d")[::5]}
    assert not {clip.speaker for clip in scores} & set(monitor.bundle.manifest.training_speakers)
    assert np.mean([score.utterances > 0 for score in scores.values()]) >= 0.97
    assert summarise(scores, monitor.labels).uar >= 67


def test_ordinary_speech_is_neutral(monitor, data):
    scores = {clip: score_clip(monitor, clip) for clip in held_out(data, "ordinary")[::3]}
    assert summarise(scores, monitor.labels).speech_share["neutral"] >= 0.85


def test_real_meetings_are_neutral(monitor, data):
    heard = [e for path in sorted((data / "meetings").glob("*.flac")) for e in monitor.analyse(path)]
    said = [e for e in heard if e.type == "utterance"]
    assert np.average([e.emotion == "neutral" for e in said], weights=[e.end - e.start for e in said]) >= 0.85


def test_everyday_noise_seldom_gets_an_emotion(monitor, data):
    noises = [read_audio(path) for path in sorted((data / "noise").glob("*/3-*.opus"))]
    spoken = sum(
        e.end - e.start
        for noise in noises
        for e in monitor.analyse(noise, sample_rate=RATE)
        if e.type == "utterance" and e.emotion != "uncertain"
    )
    assert spoken <= 0.025 * sum(map(len, noises)) / RATE


def test_someone_who_is_angry_throughout_stays_angry(monitor, data):
    clips = [clip for clip in held_out(data, "crema-d") if clip.label == "angry"]
    recalls = []
    for baseline in ("off", "auto"):
        scores = {}
        for speaker in sorted({clip.speaker for clip in clips})[:8]:
            stream = monitor.stream(baseline=baseline)
            for clip in (clip for clip in clips if clip.speaker == speaker):
                events = stream.push(clip.audio()) + stream.end_utterance()
                scores[clip] = score_events(events, clip, monitor.bundle)
        recalls.append(summarise(scores, monitor.labels).uar)
    assert recalls[1] >= max(recalls[0] - 5, 60)


def test_speech_is_found_over_a_telephone_and_in_a_room(data):
    room = read_audio(data / "rooms" / "DomesticLivingRoom.flac")
    clips = [clip.audio() for clip in held_out(data, "crema-d")[::11]]
    for transform in (telephone, lambda samples: reverberate(samples, room)):
        assert np.mean([bool(find_speech(transform(samples))) for samples in clips]) >= 0.93
