"""The model card's figures: test speakers, through a Monitor with its defaults.

Usage: python benchmarks/accuracy.py DATA [--model default|fast|DIR] [--split validation]

Intervals are 95%, from resampling speakers. A clip with no utterance counts as wrong.
"""

import functools
import zlib
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
from reporting import header, parser, row

from tonegraph.core.timing import RATE
from tonegraph.stream import Monitor, Utterance
from tonegraph.stream.replay.decoder import read_audio
from tonegraph.stream.replay.parallel import run_each
from tonegraph.train.data.augment import add_noise, overdrive, reverberate, telephone
from tonegraph.train.data.clip import Clip
from tonegraph.train.data.corpus import read_corpus
from tonegraph.train.shipped.corpora import HELD_OUT_NOISE, HELD_OUT_ROOM, LABELS, TARGETS

FOUR = ["angry", "happy", "neutral", "sad"]
NEGATIVE = ["angry", "disgusted", "fearful", "sad"]
CHANGES = (
    "20 dB quieter",
    "8 kHz µ-law",
    "Held-out noise at 10 dB SNR",
    "A held-out room",
    "20 dB of overdrive",
    "100 ms of leading silence",
)


class Result(NamedTuple):
    """A clip's utterances, weighted by their lengths."""

    clip: Clip
    probabilities: dict
    dimensions: dict
    # Seconds for which each label, or `uncertain`, was shown.
    shown: Counter

    def best(self, labels=LABELS):
        return max(labels, key=self.probabilities.get) if self.shown else None

    def displayed(self, _=None):
        return self.shown.most_common(1)[0][0] if self.shown else None


@functools.cache
def opened(model, data):
    noises = [read_audio(path) for path in sorted((data / "noise").glob(f"*/{HELD_OUT_NOISE}"))]
    return Monitor(model), noises, read_audio(data / "rooms" / f"{HELD_OUT_ROOM}.flac")


def hear(model, data, baseline, change, sequences):
    """Each sequence of clips is one stream."""
    (monitor, noises, room), results = opened(model, data), []
    changes = (
        lambda x: x / 10,
        telephone,
        lambda x: add_noise(x, noises[zlib.crc32(x.tobytes()) % len(noises)], 10),
        lambda x: reverberate(x, room),
        lambda x: overdrive(x, 20),
        lambda x: np.pad(x, (RATE // 10, 0)),
    )
    transform = dict(zip(CHANGES, changes, strict=True)).get(change, lambda x: x)
    for clips in sequences:
        stream = monitor.stream(baseline=baseline)
        results.append([])
        for clip in clips:
            events = stream.push(transform(clip.audio())) + stream.end_utterance()
            said, shown = [event for event in events if isinstance(event, Utterance)], Counter()
            for utterance in said:
                shown[utterance.emotion] += utterance.end - utterance.start
            means = [
                {
                    k: sum(getattr(u, field)[k] * (u.end - u.start) for u in said) / (shown.total() or 1)
                    for k in keys
                }
                for field, keys in (("probabilities", LABELS), ("dimensions", TARGETS))
            ]
            results[-1].append((*means, shown))
    return results


class Bench:
    def __init__(self, options):
        self.data, self.model, self.split = options.data, options.model, options.split

    def clips(self, corpus, labels=None):
        clips = [clip for clip in read_corpus(self.data / corpus) if clip.split == self.split]
        return [clip for clip in clips if labels is None or clip.label in labels]

    def run(self, sequences, baseline="auto", change=None, unscored=0):
        """The results of each sequence's clips, but for its first few."""
        parts = [sequences[first::8] for first in range(8)]
        work = functools.partial(hear, self.model, self.data, baseline, change)
        return [
            Result(clip, *found)
            for part, heard in run_each(work, parts, 0)
            for clips, own in zip(part, heard, strict=True)
            for clip, found in list(zip(clips, own, strict=True))[unscored:]
        ]

    def alone(self, clips, change=None):
        return self.run([[clip] for clip in clips], change=change)


def sittings(clips):
    """Each speaker's clips by label, shuffled. EmoTale's two languages were separate sittings."""
    found, random = defaultdict(lambda: defaultdict(list)), np.random.default_rng(0)
    for index in random.permutation(len(clips)):
        clip = clips[index]
        found[clip.speaker, clip.path.name[:2] if "emotale" in clip.path.parts else ""][clip.label].append(
            clip
        )
    return list(found.values())


def interval(results, measure, digits=1):
    by_speaker = defaultdict(list)
    for result in results:
        by_speaker[result.clip.speaker].append(result)
    groups, random = list(by_speaker.values()), np.random.default_rng(0)
    draws = [
        measure([r for g in random.integers(len(groups), size=len(groups)) for r in groups[g]])
        for _ in range(200)
    ]
    low, high = np.quantile(draws, (0.025, 0.975))
    return f"{measure(results):.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def recalls(results, labels, verdict=Result.best):
    hits = defaultdict(list)
    for result in results:
        hits[result.clip.label].append(verdict(result, labels) == result.clip.label)
    return {label: 100 * np.mean(hits[label]) for label in sorted(hits)}


def uar(labels, verdict=Result.best):
    return lambda results: np.mean(list(recalls(results, labels, verdict).values()))


def time_share(labels):
    return lambda results: (
        100 * sum(r.shown[k] for r in results for k in labels) / sum(r.shown.total() for r in results)
    )


def correlation(name):
    return lambda results: np.corrcoef(
        [(r.dimensions[name], r.clip.targets[name]) for r in results], rowvar=False
    )[0, 1]


def emotion_row(name, results, labels):
    each = ", ".join(f"{label} {recall:.0f}" for label, recall in recalls(results, labels).items())
    row(name, len(results), interval(results, uar(labels)), uar(labels, Result.displayed)(results), each)


def emotions(bench):
    """Returns the results for strangers, by corpus."""
    header("Test", "Clips", "UAR", "As shown", "Recall")
    for corpus in ("ravdess", "emotale"):
        turns = [
            own["neutral"][:3] + own[label][3 * (label == "neutral") :][:3]
            for own in sittings(bench.clips(corpus, FOUR))
            for label in FOUR
        ]
        if turns:
            emotion_row(f"Turn test, {corpus}", bench.run(turns, unscored=3), FOUR)
    strangers = {"emotale": bench.alone(bench.clips("emotale"))}
    for corpus, labels in (("emotale", FOUR), ("crema-d", LABELS), ("ravdess", FOUR), ("banglaser", FOUR)):
        strangers[corpus] = strangers.get(corpus) or bench.alone(bench.clips(corpus, labels))
        if results := [result for result in strangers[corpus] if result.clip.label in labels]:
            emotion_row(f"A stranger's clip, {corpus}", results, labels)
    return strangers


def moods(bench):
    header("Up to eight clips in one mood", "Recall with --baseline off; auto")
    for corpus, labels in (("ravdess", FOUR), ("crema-d", LABELS)):
        if sequences := [
            own[label][:8] for own in sittings(bench.clips(corpus, labels))[::2] for label in labels
        ]:
            off, auto = (recalls(bench.run(sequences, baseline), labels) for baseline in ("off", "auto"))
            row(corpus, ", ".join(f"{label} {off[label]:.0f}; {auto[label]:.0f}" for label in labels))


def calm_talk(bench):
    header("Speech, a recording at a time", "Seconds", "Neutral", "Uncertain", "Negative")
    talk, recordings = bench.clips("talk"), {}
    for name, clips in (
        ("CORAA", [clip for clip in talk if clip.path.parent.name == "coraa"]),
        ("Radio", [clip for clip in talk if clip.path.parent.name == "radio"]),
        ("Read aloud", bench.clips("ordinary")),
    ):
        recordings[name] = [
            [c for c in clips if c.speaker == who] for who in sorted({c.speaker for c in clips})
        ]
    recordings["Meetings (validation)"] = [
        [Clip(p, p.stem)] for p in sorted((bench.data / "meetings").glob("*.flac"))
    ]
    for name, sequences in recordings.items():
        results = bench.run(sequences)
        shares = (interval(results, time_share(labels)) for labels in (["neutral"], ["uncertain"], NEGATIVE))
        row(name, round(sum(result.shown.total() for result in results)), *shares)


def robustness(bench, crema):
    clean = {result.clip.path: result for index, result in enumerate(crema) if index % 5 < 2}
    header(f"{len(clean)} CREMA-D clips", "UAR", "Same label")
    row("As recorded", uar(LABELS)(list(clean.values())), "")
    for change in CHANGES:
        results = bench.alone([result.clip for result in clean.values()], change)
        same = interval(
            results, lambda rs: 100 * np.mean([r.best() == clean[r.clip.path].best() for r in rs])
        )
        row(change, uar(LABELS)(results), same)


def others(bench, strangers):
    header("Measure", "Figure")
    for name in TARGETS:
        row(
            f"EmoTale's {name}, r",
            interval([r for r in strangers["emotale"] if r.shown], correlation(name), 2),
        )
    laughs = bench.alone(bench.clips("bursts", ["happy"]))
    for name, labels in (("happy", ["happy"]), ("negative", NEGATIVE), ("nothing", [None])):
        row(
            f"Amusement shown as {name}",
            interval(laughs, lambda rs, k=labels: 100 * np.mean([r.displayed() in k for r in rs])),
        )
    noises = [Clip(path, path.stem) for path in sorted((bench.data / "noise").glob(f"*/{HELD_OUT_NOISE}"))]
    heard, seconds = bench.alone(noises), sum(len(clip.audio()) for clip in noises) / RATE
    for name, labels in (("taken for speech", [*LABELS, "uncertain"]), ("given a label", LABELS)):
        row(
            f"Test noise {name}",
            100 * sum(result.shown[label] for result in heard for label in labels) / seconds,
        )
    crema = [result for result in strangers["crema-d"] if result.shown]
    sure, right = np.array([(max(r.probabilities.values()), r.best() == r.clip.label) for r in crema]).T
    error = np.abs(np.bincount(np.minimum(sure * 10, 9).astype(int), sure - right)).sum() / len(crema)
    row("CREMA-D: expected calibration error", f"{error:.3f}")
    row(
        "CREMA-D: uncertain; clips found",
        time_share(["uncertain"])(crema),
        100 * len(crema) / len(strangers["crema-d"]),
    )


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--split", default="test", choices=("test", "validation"))
    bench = Bench(arguments.parse_args())
    strangers = emotions(bench)
    calm_talk(bench)
    others(bench, strangers)
    moods(bench)
    robustness(bench, strangers["crema-d"])
