"""Choose the speaker filter's settings on validation speech, and measure what each part of a model adds.

Usage: python benchmarks/choose_heads.py DATA [--model default|fast] [--ablations]

Each setting in turn moves while that lowers the loss, which is mostly missed recall, over the suites below.
"""

import os
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, permutations
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from msgspec import ValidationError, convert, structs
from reporting import header, parser, row

from tonegraph.models.fusion.scores import Blend
from tonegraph.models.interface import Verdict
from tonegraph.train.data.clip import Clip
from tonegraph.train.data.corpus import read_corpus
from tonegraph.train.fusion.dataset import FusionDataset
from tonegraph.train.fusion.examples import TrainingExample
from tonegraph.train.fusion.fit import Fitted
from tonegraph.train.recipe import Run, recipe_class
from tonegraph.train.shipped.corpora import LABELS, TARGETS, allowed_clips, load_conditions
from tonegraph.train.shipped.examples import cached_features, gather_examples

CALM = LABELS.index("neutral")
FOUR = [LABELS.index(name) for name in ("angry", "happy", "neutral", "sad")]
NEGATIVE = [LABELS.index(name) for name in ("angry", "disgusted", "fearful", "sad")]
# The step by which each setting is searched.
STEPS = {
    "offset_variance": 1,
    "calm_noise": 0.25,
    "emotion_noise": 0.4,
    "mild": 0.1,
    "strong": 0.15,
    "stay": 0.12,
    "calm_share": 0.12,
    "noise_prior": 0.1,
    "filter_first": 0.15,
    "blend_first": 0.15,
    "calm_first": 0.4,
    "filter_later": 0.2,
    "calm_later": 0.4,
    "tails": 5,
    "short_hops": 1.5,
}
# Raising probabilities to this power makes recall smooth. The Brier score keeps them calibrated.
SHARPNESS, BRIER_WEIGHT, LEAST_GAIN = 4, 0.3, 2e-4
THRESHOLDS = (0.3, 0.35, 0.4, 0.45, 0.5)
MOST_UNCERTAIN = 0.07


class Suite(NamedTuple):
    """Each sequence is one speaker's utterances: those that only teach the filter, then those scored."""

    name: str
    weight: float
    sequences: list
    # The labels that UAR chooses among, or None for speech of one label.
    labels: list | None


def unseen_examples(data, encoder, conditions, run):
    """The validation speech of the corpora that no model may learn from."""
    clips = [c for name in ("emotale", "talk") for c in read_corpus(data / name) if c.split == "validation"]
    clips += read_corpus(data / "aesdd")[::2]
    for path in sorted((data / "meetings").glob("*.rttm")):
        for _, _, _, start, length, _, _, who, *_ in map(str.split, path.read_text().splitlines()):
            span = {"start": float(start), "end": float(start) + float(length)}
            clips.append(Clip(path.with_suffix(".flac"), f"meetings/{path.stem}-{who}", **span))
    for clip, features in cached_features([clips], encoder, conditions, run):
        corpus = next(
            name for name in ("emotale", "aesdd", "meetings", "coraa", "radio") if name in clip.path.parts
        )
        shares = np.array([name == (clip.label or "neutral") for name in LABELS], np.float32)
        ratings = np.array([clip.targets.get(name, np.nan) for name in TARGETS])
        # EmoTale's speakers were recorded in two languages, each at a sitting of its own.
        speaker = f"{corpus}/{clip.speaker}" + (clip.path.name[:2] if corpus == "emotale" else "")
        yield TrainingExample(features, speaker, shares, ratings, shares >= 0)


def make_suites(examples):
    random, order = np.random.default_rng(0), sorted(range(len(examples)), key=lambda i: examples[i].voice)
    voices = [(voice, list(own)) for voice, own in groupby(order, lambda i: examples[i].voice)]

    def of(*corpora):
        return [own for (speaker, view), own in voices if speaker.partition("/")[0] in corpora and not view]

    def some(own, label, count):
        return random.permutation([i for i in own if examples[i].label == label]).tolist()[:count]

    def turns(corpus, repeats):
        for own in of(corpus) * repeats:
            calm = some(own, CALM, 6)
            yield from ((calm[:3], calm[3:] if k == CALM else some(own, k, 3)) for k in FOUR if len(calm) > 3)

    def changes(corpus):
        for own in of(corpus):
            for first, second in permutations(FOUR, 2) if len(calm := some(own, CALM, 5)) == 5 else ():
                if first != CALM:
                    yield calm[:3] + some(own, first, 2), calm[3:] if second == CALM else some(own, second, 2)

    def alone(corpus, labels, count):
        return [([], [i]) for own in of(corpus) for label in labels for i in some(own, label, count)]

    def moods(corpus, labels):
        return [([], some(own, label, 8)) for own in of(corpus) for label in labels]

    six, five = list(range(len(LABELS))), [k for k in range(len(LABELS)) if k != CALM]
    return [
        Suite("Turn test, EmoTale", 2, list(turns("emotale", 2)), FOUR),
        Suite("Turn test, CREMA-D", 1, list(turns("crema-d", 2)), FOUR),
        Suite("Turn test, BanglaSER", 0.3, list(turns("banglaser", 2)), FOUR),
        Suite("After another mood, CREMA-D", 1, list(changes("crema-d")), FOUR),
        Suite("After another mood, EmoTale", 0.7, list(changes("emotale")), FOUR),
        Suite("Stranger, CREMA-D", 2, alone("crema-d", six, 14), six),
        Suite("Stranger, EmoTale", 1.5, alone("emotale", FOUR, 5), FOUR),
        Suite("Stranger, AESDD", 0.3, alone("aesdd", five, 8), five),
        Suite("One mood, EmoTale", 0.7, moods("emotale", FOUR), FOUR),
        Suite("One mood, CREMA-D", 2, moods("crema-d", six), six),
        Suite("One mood, AESDD", 0.3, moods("aesdd", five), five),
        Suite("Angry throughout", 1, moods("crema-d", FOUR[:1]) + moods("aesdd", FOUR[:1]), None),
        Suite("CORAA", 3, [([], own) for own in of("coraa")], None),
        Suite("Meetings", 1, [([], own) for own in of("meetings")], None),
        Suite("Radio", 0.3, [([], own[:12]) for own in of("radio")], None),
        Suite("Read aloud", 0.5, [([], own[:6]) for own in of("librispeech", "speechocean762")], None),
        Suite("Laughter", 0.5, alone("bursts", [LABELS.index("happy")], 3), None),
    ]


class Trial:
    """A fitted model's scores for the suites' utterances, to be judged under any settings of the filter."""

    def __init__(self, fitted, validation, unseen):
        self.arrays = safetensors.numpy.load(
            fitted.export(fitted.calibrate(validation), validation)[1]["features.safetensors"]
        )
        examples = [one for one in validation if not one.features.view] + unseen
        self.data, self.suites = FusionDataset(examples, fitted.inputs, 0), make_suites(examples)
        self.scores = self.data.concluded(fitted.score)

    def blend(self, settings):
        return Blend(self.arrays, len(LABELS), len(TARGETS), settings, [])

    def judge(self, settings):
        """For each suite, its scored utterances and their probabilities."""
        blend, hops = self.blend(settings), self.data.hops
        points, results = blend.points(self.scores), []
        for suite in self.suites:
            scored = [i for _, own in suite.sequences for i in own]
            if len(scored) == len(suite.sequences):
                results.append(
                    (
                        scored,
                        blend.judge(self.scores[scored], hops[scored], blend.new_speaker(learns=True))[0],
                    )
                )
                continue
            found = []
            for before, own in suite.sequences:
                speaker = blend.new_speaker(learns=True)
                for place, i in enumerate([*before, *own]):
                    if place >= len(before):
                        found.append(blend.judge(self.scores[i : i + 1], hops[i : i + 1], speaker)[0][0])
                    speaker.learn(Verdict(None, hops[i], points[i]))
            results.append((scored, np.array(found)))
        return results

    def loss(self, settings):
        total = 0
        for suite, (scored, found) in zip(self.suites, self.judge(settings), strict=True):
            truth, hops = self.data.labels[scored], self.data.hops[scored]
            sharp = (
                found**SHARPNESS * np.isin(range(len(LABELS)), suite.labels or range(len(LABELS))) + 1e-300
            )
            right = sharp[range(len(truth)), truth] / sharp.sum(1)
            recall = np.mean([np.average(right[truth == k], weights=hops[truth == k]) for k in set(truth)])
            brier = np.average(((found - np.eye(len(LABELS))[truth]) ** 2).sum(1), weights=hops)
            total += suite.weight * (1 - recall + BRIER_WEIGHT * brier)
        return total / sum(suite.weight for suite in self.suites)

    def choose(self, settings):
        best = self.loss(settings)
        for name, step in [*STEPS.items()] * 2:
            for move in (step, -step):
                with suppress(ValidationError):
                    while True:
                        moved = structs.asdict(settings) | {name: round(getattr(settings, name) + move, 3)}
                        if (loss := self.loss(tried := convert(moved, type(settings)))) > best - LEAST_GAIN:
                            break
                        best, settings = loss, tried
        return settings

    def threshold(self, settings):
        """The highest that leaves few verdicts uncertain."""
        found, weights = [p.max(1) for _, p in self.judge(settings)], [suite.weight for suite in self.suites]
        withheld = [np.average([np.mean(p < t) for p in found], weights=weights) for t in THRESHOLDS]
        return max(
            [t for t, share in zip(THRESHOLDS, withheld, strict=True) if share <= MOST_UNCERTAIN], default=0.3
        )

    def figures(self, settings, threshold):
        """For each suite: UAR or the share that is right, the same as shown, and that shown negative."""
        for suite, (scored, found) in zip(self.suites, self.judge(settings), strict=True):
            truth, hops = self.data.labels[scored], self.data.hops[scored]
            shown = np.where(found.max(1) >= threshold, found.argmax(1), -1)
            best = (
                np.array(suite.labels)[found[:, suite.labels].argmax(1)] if suite.labels else found.argmax(1)
            )
            right = [
                np.mean([np.average(v[truth == k] == k, weights=hops[truth == k]) for k in set(truth)])
                for v in (best, shown)
            ]
            yield (
                suite.name,
                *(100 * float(x) for x in (*right, np.average(np.isin(shown, NEGATIVE), weights=hops))),
            )

    def correlations(self, settings):
        """With EmoTale's ratings, for strangers."""
        ratings, blend = np.array([one.dimensions for one in self.data.examples]), self.blend(settings)
        rated = [one.speaker.startswith("emotale") for one in self.data.examples]
        found = blend.judge(self.scores[rated], self.data.hops[rated], blend.new_speaker(learns=True))[1]
        return [np.corrcoef(a, b)[0, 1] for a, b in zip(found.T, ratings[rated].T, strict=True)]


def report(trial, settings):
    threshold = trial.threshold(settings)
    print(f"\n{settings}\nuncertain_below={threshold}, loss {trial.loss(settings):.4f}")
    print("EmoTale's arousal and valence: r = {:.2f}, {:.2f}".format(*trial.correlations(settings)))
    header("Validation suite", "Right", "As shown", "Shown negative")
    for figures in trial.figures(settings, threshold):
        row(*figures)


def ablations(config):
    def network(**changes):
        return structs.replace(config.model, network=structs.replace(config.model.network, **changes))

    vertices = config.model.network.vertices
    yield "Everything", config
    yield "Without the forest", replace(config, trees=0)
    yield (
        "Without graph features or the motif",
        replace(config, trees=0, model=network(vertices=vertices[1:])),
    )
    yield (
        "Without graph fusion",
        replace(config, model=structs.replace(config.model, network=None), linear=vertices),
    )
    yield (
        "The linear path alone",
        replace(config, trees=0, model=structs.replace(config.model, network=None), linear=vertices),
    )
    yield "Graph features and the motif alone", replace(config, trees=0, model=network(vertices=vertices[:1]))


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--ablations", action="store_true")
    options, run = arguments.parse_args(), Run(device="cpu", jobs=os.cpu_count())
    kind, conditions = recipe_class(options.model), load_conditions(options.data)
    encoder = kind(kind.Settings()).encoder(options.data, run)
    training, validation = gather_examples(allowed_clips(options.data), encoder, conditions, run)
    unseen, usual = list(unseen_examples(options.data, encoder, conditions, run)), kind.config.model.filter
    if not options.ablations:
        trial = Trial(Fitted(training, kind.config, run), validation, unseen)
        report(trial, trial.choose(usual))
        return
    shown = ("Turn test, EmoTale", "Stranger, CREMA-D", "Stranger, EmoTale", "CORAA")
    header("Validation", *shown, "Loss")
    for name, config in ablations(kind.config):
        trial = Trial(Fitted(training, config, run), validation, unseen)
        right = {suite: value for suite, value, *_ in trial.figures(usual, 0)}
        row(name, *(right[suite] for suite in shown), f"{trial.loss(usual):.3f}")


if __name__ == "__main__":
    main()
