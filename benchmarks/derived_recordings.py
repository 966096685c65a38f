"""Join CREMA-D clips into continuous recordings with derived arousal and valence, in AVEC's layout.

Usage: python benchmarks/derived_recordings.py DATA/crema-d OUTPUT [SECONDS [SPEAKERS_PER_SPLIT]]

The targets come from each clip's label, listeners' votes and rated intensity. Nobody rated them over time.
"""

import csv
import sys
import wave
from pathlib import Path

import numpy as np

from tonegraph.core.timing import RATE
from tonegraph.train.data.clip import TRACE_STEP_S
from tonegraph.train.data.corpus import read_corpus
from tonegraph.train.shipped.corpora import TARGETS, derive_targets

# A mood lasts longer than a sentence, and than the 4 s that the features cover.
CLIPS_PER_MOOD = 3


def conversation(clips, seconds, random):
    """One speaker's samples, and targets that glide from the middle of each clip to that of the next."""
    moods = []
    for label in sorted({clip.label for clip in clips}):
        same = random.permutation([clip for clip in clips if clip.label == label])
        moods += [same[first : first + CLIPS_PER_MOOD] for first in range(0, len(same), CLIPS_PER_MOOD)]
    parts, middles, targets, length = [], [], [], 0
    for clip in np.concatenate([moods[index] for index in random.permutation(len(moods))]):
        parts.append(clip.audio())
        middles.append((length + len(parts[-1]) / 2) / RATE)
        targets.append(derive_targets(clip)[1])
        if (length := length + len(parts[-1])) >= seconds * RATE:
            break
    times = np.arange(0, length / RATE, TRACE_STEP_S)
    courses = [np.interp(times, middles, column) for column in np.transpose(targets)]
    return np.concatenate(parts), np.column_stack([times, *courses])


def save(output, name, samples, rows):
    with wave.open(str(output / "audio" / f"{name}.wav"), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((samples.clip(-1, 1) * 32767).astype("<i2").tobytes())
    with (output / "labels" / f"{name}.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows([["timestamp", *TARGETS], *rows.round(4).tolist()])


def main(corpus, output, seconds=60, speakers=1_000):
    output, clips = Path(output), read_corpus(corpus)
    for part in ("audio", "labels"):
        (output / part).mkdir(parents=True)
    random = np.random.default_rng(0)
    for split in ("train", "test"):
        for speaker in sorted({clip.speaker for clip in clips if clip.split == split})[: int(speakers)]:
            own = [clip for clip in clips if clip.speaker == speaker]
            name = f"{split}_{speaker.partition('/')[2]}"
            save(output, name, *conversation(own, float(seconds), random))


if __name__ == "__main__":
    if not 3 <= len(sys.argv) <= 5:
        sys.exit(__doc__)
    main(*sys.argv[1:])
