"""Who is talking, and what a speaker's baseline adds, on speakers unseen in training.

Usage: python benchmarks/speakers.py DATA [--model DIR]
"""

import warnings

import numpy as np
from accuracy import FOUR, held_out
from conversations import by_speaker, take_turns
from pyannote.core import Annotation, Segment
from pyannote.database.util import load_rttm
from pyannote.metrics.diarization import DiarizationErrorRate
from reporting import header, parser, row

from tonegraph.core.timing import RATE
from tonegraph.stream import Monitor, Utterance
from tonegraph.stream.replay.decoder import read_audio
from tonegraph.stream.speakers.profiles import Voice
from tonegraph.train.evaluate.results import figures
from tonegraph.train.evaluate.scoring import score_events

CONVERSATIONS = 30
CALIBRATION_CLIPS = 4
PAUSE = np.zeros(RATE // 2, np.float32)


def annotation(turns):
    result = Annotation()
    for number, (start, end, speaker) in enumerate(turns):
        result[Segment(start, end), number] = speaker
    return result


def diarize(monitor, recordings, counted=False):
    """Percentages of reference speech, with no collar and overlaps included; and ids a person."""
    metric, ids, people = DiarizationErrorRate(), 0, 0
    for audio, truth in recordings:
        events = monitor.analyse(audio, sample_rate=RATE, speakers=len(truth.labels()) if counted else "auto")
        found = annotation((e.start, e.end, e.speaker) for e in events if isinstance(e, Utterance))
        with warnings.catch_warnings(action="ignore"):
            metric(truth, found)
        ids, people = ids + len(found.labels()), people + len(truth.labels())
    parts = (100 * metric[name] / metric["total"] for name in ("correct", "confusion", "missed detection"))
    return *parts, 100 * abs(metric), f"{ids / people:.2f}"


def tracking(monitor, data):
    header("Conversations", "Right speaker %", "Wrong %", "Missed %", "Diarization error %", "Ids a person")
    for corpus in ("ordinary", "crema-d", "ravdess"):
        talks = [(x, annotation(turns)) for x, turns in take_turns(held_out(data, corpus), CONVERSATIONS)]
        row(corpus, *diarize(monitor, talks))
        row(f"{corpus}, count given", *diarize(monitor, talks, counted=True))
    paths = sorted((data / "meetings").glob("*.flac"))
    row(
        "meetings",
        *diarize(monitor, [(read_audio(p), *load_rttm(p.with_suffix(".rttm")).values()) for p in paths]),
    )


def session(monitor, clips, audio, baseline):
    """One stream hears the clips in turn, with every other option at its default."""
    stream = monitor.stream(baseline=baseline)
    heard = ((clip, stream.push(audio[clip]) + stream.push(PAUSE)) for clip in clips)
    return {clip: score_events(events, clip, monitor.bundle) for clip, events in heard}


def baselines(monitor, data):
    """Calibration takes RAVDESS's `calm` clips, which are no part of the four classes."""
    random, scores = np.random.default_rng(0), {}
    for clips in by_speaker(held_out(data, "ravdess", [*FOUR, "calm"])).values():
        audio = {clip: clip.audio() for clip in clips}
        tested = random.permutation([clip for clip in clips if clip.label in FOUR]).tolist()
        calm = [clip for clip in clips if clip.label == "calm"][:CALIBRATION_CLIPS]
        neutral = [clip for clip in tested if clip.label == "neutral"][:2]
        voices = [Voice("calm", np.concatenate([audio[clip] for clip in part])) for part in (calm, neutral)]
        rest = [clip for clip in tested if clip not in neutral]
        for name, baseline, chosen in (
            ("off", "off", tested),
            ("auto", "auto", tested),
            ("calibrated on four `calm` clips", voices[0], tested),
            ("calibrated on two `neutral` clips, left out", voices[1], rest),
        ):
            mixed, steady = scores.setdefault(name, ({}, {}))
            mixed |= session(monitor, chosen, audio, baseline)
            for label in FOUR:
                steady |= session(monitor, [clip for clip in chosen if clip.label == label], audio, baseline)
    header("Baseline, RAVDESS, 4 classes", "UAR, all moods in random order", "UAR, one mood")
    for name, parts in scores.items():
        row(name, *(figures(part, FOUR).uar for part in parts))


if __name__ == "__main__":
    options = parser(__doc__).parse_args()
    monitor = Monitor(options.model)
    tracking(monitor, options.data)
    baselines(monitor, options.data)
