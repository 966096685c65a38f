"""Converting a log and writing its report, through the command line, from a short clip to two hours.

Usage: python benchmarks/export.py [AUDIO]   (the default is the demo clip, which is repeated; needs POSIX)
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
from child_usage import TONEGRAPH, usage_of
from msgspec.structs import replace

from tonegraph.cli.commands.demo import CLIP
from tonegraph.core.timing import RATE
from tonegraph.stream import Monitor, Update, Utterance, open_writer
from tonegraph.stream.replay.decoder import read_audio

CLIP_S = 30
LENGTHS = {"30 s": 1, "12 min": 24, "2 h": 240}
TASKS = {
    "JSON Lines": ["replay", "a.jsonl", "-o", "b.jsonl"],
    "CSV": ["replay", "a.jsonl", "-o", "b.csv"],
    "CSV, a row per update": ["replay", "a.jsonl", "-o", "b.csv", "--rows", "update"],
    "CSV, a row per speaker": ["replay", "a.jsonl", "-o", "b.csv", "--rows", "speaker"],
    "Parquet": ["replay", "a.jsonl", "-o", "b.parquet"],
    "TextGrid": ["replay", "a.jsonl", "-o", "b.TextGrid"],
    "WebVTT": ["replay", "a.jsonl", "-o", "b.vtt"],
    "SRT": ["replay", "a.jsonl", "-o", "b.srt"],
    "RTTM": ["replay", "a.jsonl", "-o", "b.rttm"],
    "Report": ["report", "a.jsonl", "-o", "b.html"],
    "Report with graphs": ["report", "a.jsonl", "-o", "b.html", "--audio", "a.wav"],
}


def write_inputs(folder, samples, events, repeats):
    """The clip and its real events, repeated."""
    first, *middle, last = events
    with open_writer(folder / "a.jsonl") as log, soundfile.SoundFile(folder / "a.wav", "w", RATE, 1) as audio:
        log.write([first])
        for repeat in range(repeats):
            audio.write(samples)
            log.write([shifted(event, repeat, len(middle)) for event in middle])
        log.write([replace(last, time=repeats * CLIP_S)])


def shifted(event, repeat, stride):
    if not isinstance(event, Update | Utterance):
        return event
    start, end = (round(time + repeat * CLIP_S, 4) for time in (event.start, event.end))
    return replace(event, start=start, end=end, utterance=event.utterance + repeat * stride)


def measure(folder, arguments):
    """CPU seconds and peak megabytes: the better of two runs."""
    runs = [usage_of(*TONEGRAPH, *arguments, "--overwrite", cwd=folder) for _ in range(2)]
    seconds, megabytes = min((run.cpu_s, run.peak_mb) for run in runs)
    return f"{seconds:.2f} s, {megabytes:.0f} MB"


def main():
    samples = np.resize(read_audio(sys.argv[1] if len(sys.argv) > 1 else CLIP, end_s=CLIP_S), CLIP_S * RATE)
    events = list(Monitor().analyse(samples, sample_rate=RATE))
    columns, sizes = [], []
    for repeats in LENGTHS.values():
        with tempfile.TemporaryDirectory() as scratch:
            write_inputs(Path(scratch), samples, events, repeats)
            columns.append([measure(scratch, arguments) for arguments in TASKS.values()])
            sizes = [Path(scratch, name).stat().st_size / 2**20 for name in ("a.jsonl", "b.html")]
    print("CPU time and peak memory of the whole command, start-up included.\n")
    print(f"| A log to | {' | '.join(LENGTHS)} |\n|---|{'---|' * len(LENGTHS)}")
    for task, *cells in zip(TASKS, *columns, strict=True):
        print(f"| {task} | {' | '.join(cells)} |")
    print("\nThe longest log is {:.0f} MB, and its page with graphs {:.1f} MB.".format(*sizes))


if __name__ == "__main__":
    main()
