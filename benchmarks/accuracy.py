"""The model card's figures: every clip from fresh state, through a Monitor with its defaults.

Usage: python benchmarks/accuracy.py DATA [--model DIR]
"""

import csv
from itertools import pairwise

import numpy as np
from reporting import header, parser, row

from tonegraph.core.timing import RATE
from tonegraph.stream import Monitor, Update, Utterance
from tonegraph.stream.replay.decoder import read_audio
from tonegraph.train.data.augment import add_noise, reverberate, telephone
from tonegraph.train.data.clip import Clip
from tonegraph.train.data.corpus import read_corpus
from tonegraph.train.evaluate.metrics import concordance, concordance_sums
from tonegraph.train.evaluate.results import summarise
from tonegraph.train.evaluate.scoring import score_clip
from tonegraph.train.shipped.corpora import HELD_OUT_NOISE, HELD_OUT_ROOM, TARGETS, derive_targets

FOUR = ["angry", "happy", "neutral", "sad"]
NEGATIVE = ["angry", "disgusted", "fearful", "sad"]
ANGER_THRESHOLDS = (0.5, 0.7, 0.9)


def held_out(data, corpus, labels=None):
    clips = [clip for clip in read_corpus(data / corpus) if clip.split == "test"]
    return [clip for clip in clips if labels is None or clip.label in labels]


def hear(monitor, clips, transform=None):
    return {clip: score_clip(monitor, clip, transform=transform) for clip in clips}


def verdict(score):
    return max(score.probabilities, key=score.probabilities.get, default=None)


def classification(monitor, data, crema):
    header("Test", "Clips", "UAR", "95% interval", "GNN", "Forest", "Recall by label")
    with (data / "crema-d" / "VideoDemographics.csv").open(newline="") as file:
        sexes = {f"crema-d/{actor['ActorID']}": actor["Sex"] for actor in csv.DictReader(file)}
    sexes |= {f"ravdess/{number:02}": "Male" if number % 2 else "Female" for number in range(1, 25)}
    five = [label for label in monitor.labels if label != "neutral"]
    for name, scores, labels in (
        ("CREMA-D", crema, monitor.labels),
        ("RAVDESS, 4 classes", hear(monitor, held_out(data, "ravdess", FOUR)), FOUR),
        ("BanglaSER, 4 classes", hear(monitor, held_out(data, "banglaser", FOUR)), FOUR),
        ("AESDD, 5 classes", hear(monitor, read_corpus(data / "aesdd")), five),
    ):
        found = summarise(scores, labels)
        recalls = ", ".join(f"{label} {recall:.0f}" for label, recall in found.recall.items())
        interval = "{:.1f} to {:.1f}".format(*found.uar_interval)
        row(name, found.clips, found.uar, interval, found.models["gnn"], found.models["forest"], recalls)
        for sex in ("Female", "Male"):
            if part := {clip: score for clip, score in scores.items() if sexes.get(clip.speaker) == sex}:
                row(f"{name}, {sex.lower()}", len(part), summarise(part, labels).uar, "", "", "", "")
    found = summarise(crema, monitor.labels)
    print(f"\nCREMA-D: ECE {found.ece:.3f}, uncertain on {found.uncertain:.1%} of utterances")
    derived = np.array([derive_targets(clip)[1] for clip in crema])
    for name, truth in zip(TARGETS, derived.T, strict=True):
        predicted = [score.dimensions[name] for score in crema.values()]
        print(f"CREMA-D: {name} CCC {concordance(concordance_sums(truth, predicted)):.2f}")


def everyday_speech(monitor, data):
    header("Speech", "Seconds", "Neutral %", "Uncertain %", "Angry, disgusted, fearful or sad %")
    meetings = [Clip(path, f"meetings/{path.stem}") for path in sorted((data / "meetings").glob("*.flac"))]
    for name, clips in (("Read aloud", held_out(data, "ordinary")), ("Meetings", meetings)):
        found = summarise(hear(monitor, clips), monitor.labels)
        for kind, shares in (
            ("as shown", found.speech_share),
            ("most probable", found.speech_share_most_probable),
        ):
            parts = (["neutral"], ["uncertain"], NEGATIVE)
            row(f"{name}, {kind}", found.speech_s, *(100.0 * sum(shares.get(k, 0) for k in p) for p in parts))


def robustness(monitor, data, crema):
    header("CREMA-D test", "UAR", "Same label %")
    noises = [read_audio(path) for path in sorted((data / "noise").glob(f"*/{HELD_OUT_NOISE}"))]
    room, random = read_audio(data / "rooms" / f"{HELD_OUT_ROOM}.flac"), np.random.default_rng(0)
    for name, transform in (
        ("20 dB quieter", lambda samples: samples / 10),
        ("8 kHz µ-law", telephone),
        ("Held-out noise at 10 dB SNR", lambda x: add_noise(x, noises[random.integers(len(noises))], 10)),
        ("A held-out room", lambda samples: reverberate(samples, room)),
    ):
        scores = hear(monitor, crema, transform)
        same = np.mean([verdict(scores[clip]) == verdict(crema[clip]) for clip in crema])
        row(name, summarise(scores, monitor.labels).uar, float(100 * same))


def gate(monitor, data, crema):
    noises = [read_audio(path) for path in sorted((data / "noise").glob("*/*.opus"))]
    spoken = sum(
        e.end - e.start
        for noise in noises
        for e in monitor.analyse(noise, sample_rate=RATE)
        if isinstance(e, Utterance)
    )
    found = np.mean([bool(score.utterances) for score in crema.values()])
    print(
        f"\nGate: {spoken / sum(map(len, noises)) * RATE:.2%} of noise is speech; {found:.1%} of clips found"
    )


def anger(monitor, data):
    def updates(clips):
        return [
            [e for e in monitor.analyse(clip.audio(), sample_rate=RATE) if isinstance(e, Update)]
            for clip in clips
        ]

    header(
        "P(angry) in an update", "Angry clips caught %", "Median delay, s", "False alarms an hour of speech"
    )
    angry, ordinary = updates(held_out(data, "crema-d", ["angry"])), updates(held_out(data, "ordinary"))
    hours = sum(e.end - e.start for clip in ordinary for e in clip) / 3600
    for threshold in ANGER_THRESHOLDS:
        alarms = [[e for e in clip if e.probabilities["angry"] >= threshold] for clip in (*angry, *ordinary)]
        # The first update begins within a hop of the speech.
        delays = [found[0].end - clip[0].start for clip, found in zip(angry, alarms, strict=False) if found]
        false = sum(len({e.utterance for e in found}) for found in alarms[len(angry) :])
        row(threshold, 100 * len(delays) / len(angry), float(np.median(delays)), false / hours)
    shown = [(a.emotion, b.emotion) for clip in angry + ordinary for a, b in pairwise(clip)]
    changes = sum(a != b and "uncertain" not in (a, b) for a, b in shown)
    print(f"\n{hours * 60:.0f} ordinary minutes; a live label lasts {0.2 * len(shown) / changes:.0f} s")


if __name__ == "__main__":
    options = parser(__doc__).parse_args()
    monitor = Monitor(options.model)
    crema = hear(monitor, held_out(options.data, "crema-d"))
    classification(monitor, options.data, crema)
    everyday_speech(monitor, options.data)
    robustness(monitor, options.data, crema)
    gate(monitor, options.data, crema)
    anger(monitor, options.data)
