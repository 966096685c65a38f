"""The settings of `train --from`, compared on validation speakers only.

Each draw fits a head to 100 clips of five of EmoTale's validation speakers, and scores the other three,
CORAA's calm talk, and AESDD, whose fear and disgust EmoTale lacks.
Figures are per utterance, by most probable label.
"""

from itertools import product

import numpy as np
from reporting import header, parser, row

from tonegraph.stream import Monitor
from tonegraph.train.adaptation import HeadSettings, Utterances, analyse_clips, fit_head
from tonegraph.train.data.corpus import read_corpus
from tonegraph.train.data.selection import labels_of
from tonegraph.train.recipe import Run

DRAWS = 12


def uar(found, head=None):
    odds = head.apply(found.probabilities, found.embeddings) if head else found.probabilities
    right = odds.argmax(axis=1) == found.labels
    parts = (found.labels == label for label in set(found.labels))
    return 100 * np.mean([np.average(right[part], weights=found.weights[part]) for part in parts])


def part(found, rows):
    return Utterances(*(column[rows] for column in found))


def main(arguments):
    monitor, random = Monitor(arguments.model, device="cpu"), np.random.default_rng(0)
    corpora = [
        [clip for clip in read_corpus(arguments.data / "emotale") if clip.split == "validation"],
        [c for c in read_corpus(arguments.data / "talk") if c.corpus == "coraa" and c.split == "validation"],
        read_corpus(arguments.data / "aesdd")[::3],
    ]
    labels = list(dict.fromkeys([*monitor.labels, *labels_of([clip for clips in corpora for clip in clips])]))
    emotale, calm, aesdd = (analyse_clips(monitor, clips, labels, Run()) for clips in corpora)
    draws = []
    for _ in range(DRAWS):
        unseen = np.isin(emotale.speakers, random.permutation(np.unique(emotale.speakers))[:3])
        draws.append(
            (part(emotale, random.permutation(np.flatnonzero(~unseen))[:100]), part(emotale, unseen))
        )
    header("Variance", "Percentiles", "EmoTale UAR", "Calm talk neutral, %", "AESDD UAR")
    row("Not adapted", "", np.mean([uar(unseen) for _, unseen in draws]), uar(calm), uar(aesdd))
    for settings in product((1.0, 3.0, 10.0), ((0, 10), (0, 25), (5, 25), (10, 50))):
        heads = [fit_head(seen, len(labels), HeadSettings(*settings), random) for seen, _ in draws]
        scores = [
            [uar(one, head) for one in (u, calm, aesdd)] for head, (_, u) in zip(heads, draws, strict=True)
        ]
        row(*settings, *np.mean(scores, axis=0))


if __name__ == "__main__":
    main(parser(__doc__).parse_args())
