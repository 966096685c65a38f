"""Conversations assembled from the clips of a corpus."""

from collections import defaultdict

import numpy as np

from tonegraph.core.timing import RATE
from tonegraph.stream.pipeline.segmentation import find_speech

TURNS_EACH = 6


def by_speaker(clips):
    groups = defaultdict(list)
    for clip in clips:
        groups[clip.speaker].append(clip)
    return groups


def take_turns(clips, count, seed=0):
    """`count` conversations of two to four speakers, as (samples, [(start_s, end_s, speaker)]).

    Clips are cut to their speech and set to one level. Pauses last 0.1 to 0.9 s, so that a quarter of them
    are too short to end an utterance.
    """
    groups, random = by_speaker(clips), np.random.default_rng(seed)
    for number in range(count):
        names = random.choice(sorted(groups), 2 + number % 3, replace=False).tolist()
        unsaid = {name: random.permutation(groups[name])[:TURNS_EACH].tolist() for name in names}
        parts, turns, last = [np.zeros(RATE // 2, np.float32)], [], None
        while waiting := [name for name in names if unsaid[name] and name != last]:
            last = waiting[random.integers(len(waiting))]
            samples = unsaid[last].pop().audio()
            if runs := find_speech(samples):
                first, at = runs[0].piece.start, sum(map(len, parts))
                speech = samples[first : runs[-1].piece.end]
                pause = np.zeros(int(random.uniform(0.1, 0.9) * RATE), np.float32)
                parts += [speech * np.float32(0.05 / speech.std()), pause]
                turns += [((at + p.start - first) / RATE, (at + p.end - first) / RATE, last) for p, _ in runs]
        joined = np.concatenate(parts)
        yield joined + random.standard_normal(len(joined), np.float32) * np.float32(3e-4), turns
