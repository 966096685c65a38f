"""What --hindsight adds to verdicts, on speakers unseen in training. Intervals are 95%, over speakers.

Usage: python benchmarks/hindsight.py DATA [--model DIR] [--split validation]
"""

import numpy as np
from conversations import by_speaker
from reporting import header, parser, row
from speakers import PAUSE, joined, share

from tonegraph.core.timing import RATE
from tonegraph.stream import Monitor, Utterance
from tonegraph.train.data.corpus import read_corpus

LABELS = ("neutral", "angry", "happy", "sad")
CORPORA = {"test": ("ravdess", "emotale"), "validation": ("crema-d", "emotale")}
CLIPS_EACH = 3


def utterances(monitor, audio, **options):
    return [event for event in monitor.analyse(audio, **options) if isinstance(event, Utterance)]


def recall(monitor, clips, scored, hindsight):
    """How many of the clips at the `scored` places get their label, as the likeliest of `LABELS`."""
    ends = np.cumsum([len(clip.audio()) + len(PAUSE) for clip in clips]) / RATE
    totals = np.zeros((len(clips) + 1, len(LABELS)))
    for event in utterances(monitor, joined(clips), sample_rate=RATE, hindsight=hindsight):
        shares = np.array([event.probabilities[label] for label in LABELS])
        totals[np.searchsorted(ends, (event.start + event.end) / 2)] += shares * (event.end - event.start)
    return sum(
        totals[place].any() and LABELS[totals[place].argmax()] == clips[place].label for place in scored
    )


def acted(monitor, data, split):
    """Three clips of one label, and three neutral ones before or after them. Each label counts the same."""
    header("Mean recall of four labels %", "Live", "With hindsight")
    for corpus in CORPORA[split]:
        random, counts = np.random.default_rng(0), {}
        for own in by_speaker(c for c in read_corpus(data / corpus) if c.split == split).values():
            own = random.permutation(own).tolist()
            calm = [clip for clip in own if clip.label == "neutral"]
            if len(calm) <= CLIPS_EACH:
                continue
            usual, rest = calm[:CLIPS_EACH], [clip for clip in own if clip not in calm[:CLIPS_EACH]]
            turns = [[clip for clip in rest if clip.label == label][:CLIPS_EACH] for label in LABELS]
            for order, first in (("calm first", CLIPS_EACH), ("calm last", 0)):
                for hindsight in (False, True):
                    recalls = [
                        recall(
                            monitor,
                            usual + t if first else t + usual,
                            range(first, first + len(t)),
                            hindsight,
                        )
                        / len(t)
                        for t in turns
                        if t
                    ]
                    counts.setdefault(order, ([], []))[hindsight].append((sum(recalls), len(recalls)))
        for order, both in counts.items():
            row(f"{corpus}, {order}", *map(share, both))


def meetings(monitor, data):
    header("Meetings, % of speech", "Live", "With hindsight")
    paths = sorted((data / "meetings").glob("*.flac"))
    found = [
        [utterances(monitor, path, hindsight=hindsight) for path in paths] for hindsight in (False, True)
    ]

    def seconds(events, labels=None):
        return sum(e.end - e.start for e in events if labels is None or e.emotion in labels)

    for labels in (["neutral"], ["angry", "sad"]):
        row(" or ".join(labels), *(share([(seconds(e, labels), seconds(e)) for e in each]) for each in found))


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--split", choices=CORPORA, default="test")
    options = arguments.parse_args()
    monitor = Monitor(options.model)
    acted(monitor, options.data, options.split)
    meetings(monitor, options.data)
