"""A day of audio through one stream, as fast as it goes: the same ten minutes, over and over.

Usage: python benchmarks/soak.py DATA [--model DIR] [--hours N]
"""

import time

import numpy as np
import soxr
from conversations import take_turns
from reporting import header, parser, resident_mb, row

from tonegraph.core.timing import RATE
from tonegraph.stream import Monitor
from tonegraph.train.data.corpus import read_corpus

# A rate that must be resampled, and a lap that is a whole number of hops and of the gate's chunks.
INPUT_RATE, LAP_S = 44_100, 600


def lap(stream, samples):
    """The lap's utterances, by their start within it."""
    began = stream.time
    events = (event for block in np.split(samples, LAP_S // 10) for event in stream.push(block))
    return {round(event.start - began, 3): event for event in events if event.type == "utterance"}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--hours", type=int, default=24)
    options = arguments.parse_args()
    corpora = (read_corpus(options.data / corpus) for corpus in ("ordinary", "crema-d"))
    talks = [next(take_turns([clip for clip in clips if clip.split == "test"], 1))[0] for clips in corpora]
    samples = np.resize(soxr.resample(np.concatenate(talks), RATE, INPUT_RATE), LAP_S * INPUT_RATE)
    stream = Monitor(options.model).stream(INPUT_RATE)
    header("Hour", "MB", "× real time", "Clock error, s", "Same start %", "Same label %", "Speaker ids")
    # The first lap is where baselines form, so later ones are compared with the second.
    lap(stream, samples)
    reference = lap(stream, samples)
    for number in range(3, options.hours * 6 + 1):
        began = time.process_time()
        found = lap(stream, samples)
        if number == 6 or number % 36 == 0 or number == options.hours * 6:
            speed, shared = LAP_S / (time.process_time() - began), found.keys() & reference.keys()
            same = sum(found[start].emotion == reference[start].emotion for start in shared)
            ids = max(int(event.speaker[1:]) for event in found.values())
            shares = 100 * len(shared) / len(reference), 100 * same / len(shared)
            row(number // 6, resident_mb(), round(speed), f"{stream.time - number * LAP_S:g}", *shares, ids)


if __name__ == "__main__":
    main()
