"""How well `--alert angry` tells someone who turns angry from calm talk.

Usage: python benchmarks/alerts.py DATA [--model NAME ...] [--choose] [--cache DIR]

--choose ranks settings on validation speakers. Without it, the shipped settings are scored on test speakers.
"""

import argparse
import io
import itertools
import math
from collections import defaultdict
from pathlib import Path

import msgspec
import numpy as np
import soundfile
import soxr
from reporting import header, row
from scipy.stats import chi2

from tonegraph.core.timing import RATE
from tonegraph.stream import Alert, Monitor, Update, Utterance
from tonegraph.stream.pipeline.alerts import AlertSettings, AlertWatcher
from tonegraph.stream.replay.decoder import read_audio
from tonegraph.train.data.corpus import read_corpus

CALM_CLIPS, ANGRY_CLIPS, SCENES_EACH, PAUSE_S, TOGETHER = 3, 4, 2, 0.4, 16
BANDS = ("wideband", "8 kHz")
ACTED = {"validation": ("emotale", "crema-d"), "test": ("ravdess", "emotale")}
GRID = {
    "default_s": (1.5, 2, 2.5, 3, 3.5),
    "raise_probability": (0.3, 0.4, 0.5, 0.6, 0.7, 0.8),
    "decay": (0.5, 1, 2),
}
MAX_FALSE_AN_HOUR, MAX_DELAY_S = 1.0, 4.0
# Calm talk is scarce, so the choice is the strictest settings that catch within this many points of the best.
TOLERANCE = 3


class Scene(msgspec.Struct):
    group: str
    speaker: str
    band: str
    turn_s: float | None
    length_s: float
    events: list[Update | Utterance]


def joined(clips):
    pause = np.zeros(round(PAUSE_S * RATE), np.float32)
    return np.concatenate([part for clip in clips for part in (clip.audio(), pause)])


def by_speaker(data, corpus, split):
    speakers = defaultdict(list)
    for clip in read_corpus(data / corpus):
        if clip.split == split:
            speakers[clip.speaker].append(clip)
    return speakers.items()


def recordings(data, split):
    """(group, speaker, when the anger starts or None, samples)"""
    random = np.random.default_rng(0)
    for corpus in ACTED[split]:
        for speaker, clips in by_speaker(data, corpus, split):
            calm, angry = (
                random.permutation([c for c in clips if c.label == n]) for n in ("neutral", "angry")
            )
            for scene in range(min(SCENES_EACH, len(angry) // ANGRY_CLIPS)):
                before = joined(np.roll(calm, scene * CALM_CLIPS)[:CALM_CLIPS])
                after = joined(angry[scene * ANGRY_CLIPS :][:ANGRY_CLIPS])
                yield corpus, speaker, len(before) / RATE, np.concatenate([before, after])
    for corpus in ("talk", "ordinary"):
        for speaker, clips in by_speaker(data, corpus, split):
            yield clips[0].path.parent.name if corpus == "talk" else corpus, speaker, None, joined(clips)
    for path in sorted(data.glob("meetings/*.flac")) if split == "validation" else ():
        yield "meetings", path.stem, None, read_audio(path)


def telephone(samples):
    soundfile.write(
        file := io.BytesIO(), soxr.resample(samples, RATE, 8_000).clip(-1, 1), 8_000, "ULAW", format="RAW"
    )
    return file.getvalue()


def hear(monitor, data, split):
    scenes, source = [], recordings(data, split)
    while batch := list(itertools.islice(source, TOGETHER)):
        for band in BANDS:
            options = {} if band == "wideband" else {"sample_rate": 8_000, "encoding": "mulaw"}
            streams = [monitor.stream(**options) for _ in batch]
            blocks = [telephone(samples) if options else samples for *_, samples in batch]
            pushed, flushed = (monitor.push_many(streams, each) for each in (blocks, [None] * len(batch)))
            for (group, speaker, turn_s, samples), most, last in zip(batch, pushed, flushed, strict=True):
                events = [event for event in most + last if isinstance(event, Update | Utterance)]
                scenes.append(Scene(group, speaker, band, turn_s, len(samples) / RATE, events))
    return scenes


def load_scenes(model, data, split, cache):
    monitor = Monitor(model, device="cpu")
    path = cache and cache / f"alerts-{monitor.identity.hash}-{split}.msgpack"
    if path and path.exists():
        return msgspec.msgpack.decode(path.read_bytes(), type=list[Scene])
    scenes = hear(monitor, data, split)
    if path:
        path.write_bytes(msgspec.msgpack.encode(scenes))
    return scenes


def raised_at(scene, settings):
    watcher = AlertWatcher(["angry"], ["angry"], settings)
    events = [new for event in scene.events for new in watcher.push([event], event.end)]
    return [event.end for event in events if isinstance(event, Alert) and event.state == "raised"]


def delay_s(scene, settings):
    """Seconds of angry speech before the alert. Infinite if there is none, or one came before the anger."""
    first = min(raised_at(scene, settings), default=-1)
    if first <= scene.turn_s:
        return math.inf
    utterances = [event for event in scene.events if isinstance(event, Utterance)]
    return sum(max(min(event.end, first) - max(event.start, scene.turn_s), 0) for event in utterances)


def caught(scenes, settings):
    """The share caught, in percent, and their median delay."""
    delays = np.array([delay_s(scene, settings) for scene in scenes])
    found = delays[np.isfinite(delays)]
    return 100 * len(found) / len(delays), float(np.median(found)) if len(found) else math.inf


def false_alerts(scenes, settings):
    """Their count, and the hours of talk."""
    return sum(len(raised_at(s, settings)) for s in scenes), sum(s.length_s for s in scenes) / 3600


def choose(scenes):
    angry, calm = [s for s in scenes if s.turn_s], [s for s in scenes if not s.turn_s]
    trials = []
    for values in itertools.product(*GRID.values()):
        settings = AlertSettings(**dict(zip(GRID, values, strict=True)))
        (share, median_s), (count, hours) = caught(angry, settings), false_alerts(calm, settings)
        if median_s <= MAX_DELAY_S and count / hours <= MAX_FALSE_AN_HOUR:
            trials.append((values, share, median_s, count / hours))
    best = max((share for _, share, *_ in trials), default=0)
    print(
        f"{len(trials)} settings qualify on {len(angry)} scenes and {hours:.1f} hours. The first is chosen."
    )
    header(*GRID, "Caught %", "Median s", "False an hour")
    for values, share, median_s, rate in sorted(trials, reverse=True):
        if share >= best - TOLERANCE:
            row(*map(str, values), share, median_s, f"{rate:.2f}")


def report(model, scenes):
    settings, random = AlertSettings(), np.random.default_rng(0)
    header(model, "Band", "Scenes", "Caught % (95% interval over speakers)", "Median s of their speech")
    for group, band in itertools.product(ACTED["test"], BANDS):
        chosen = [scene for scene in scenes if (scene.group, scene.band) == (group, band)]
        hits = defaultdict(list)
        for scene in chosen:
            hits[scene.speaker].append(math.isfinite(delay_s(scene, settings)))
        shares = [100 * np.mean(each) for each in hits.values()]
        low, high = np.percentile(random.choice(shares, (2_000, len(shares))).mean(1), [2.5, 97.5])
        share, median_s = caught(chosen, settings)
        row(group, band, len(chosen), f"{share:.0f} ({low:.0f}–{high:.0f})", median_s)
    header(model, "Band", "Minutes", "False alerts", "An hour, at most (95%)")
    for groups, band in itertools.product(
        (["coraa"], ["radio"], ["ordinary"], ["coraa", "radio", "ordinary"]), BANDS
    ):
        count, hours = false_alerts([s for s in scenes if s.group in groups and s.band == band], settings)
        row(" + ".join(groups), band, round(60 * hours), count, chi2.ppf(0.95, 2 * count + 2) / 2 / hours)


def main():
    arguments = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    arguments.add_argument("data", type=Path, help="the folder of corpora that docs/model-card.md describes")
    arguments.add_argument("--model", nargs="+", default=["default", "fast"])
    arguments.add_argument("--choose", action="store_true")
    arguments.add_argument("--cache", type=Path, help="keep each model's events here")
    options = arguments.parse_args()
    split = "validation" if options.choose else "test"
    scenes = {model: load_scenes(model, options.data, split, options.cache) for model in options.model}
    if options.choose:
        return choose([scene for each in scenes.values() for scene in each])
    for model, each in scenes.items():
        report(model, each)


if __name__ == "__main__":
    main()
