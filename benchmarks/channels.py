"""Stereo made from clean speech: what is lost or heard twice, how many speakers are found, and the cost.

Usage: python benchmarks/channels.py DATA [--split test] [--pairs N] [--model NAME]

DATA holds ordinary/, rooms/ and noise/. The constants of core/crosstalk.py are chosen on --split validation.
"""

import argparse
import csv
import io
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import soundfile
import soxr
from reporting import header, row

from tonegraph.stream import Monitor
from tonegraph.stream.replay.decoder import read_audio

RATE, LENGTH = 16_000, 480_000
LEVEL = 0.05


def talk(files, lead_s, rng):
    """One person's clips, with pauses of up to three seconds."""
    parts = [np.zeros(round(lead_s * RATE))]
    for samples in map(read_audio, files):
        parts += [samples * LEVEL / samples.std(), np.zeros(round(rng.uniform(0.5, 3) * RATE))]
    return delayed(np.concatenate(parts), 0)


def delayed(samples, seconds):
    return np.pad(samples, (round(seconds * RATE), LENGTH))[:LENGTH]


def through(samples, response):
    size = 2**20
    spectrum = np.fft.rfft(samples, size) * np.fft.rfft(response / np.linalg.norm(response), size)
    return np.fft.irfft(spectrum)[:LENGTH]


def in_room(samples, rng):
    """As much reverberation as direct sound, which dies away in half a second."""
    response = rng.standard_normal(RATE // 2) * np.logspace(0, -3, RATE // 2)
    response[40] += np.linalg.norm(response)
    return through(samples, response)


def gsm(samples):
    soundfile.write(file := io.BytesIO(), soxr.resample(samples, RATE, 8_000), 8_000, "GSM610", format="WAV")
    return delayed(soxr.resample(soundfile.read(io.BytesIO(file.getvalue()))[0], 8_000, RATE), 0)


def scenes(a, b, music, room, rng):
    """Each scene's number of people, and its two channels."""
    hiss = 0.3 * LEVEL * rng.standard_normal((2, LENGTH))
    return {
        "One voice on both channels": (1, a, a),
        "One voice; music on the other channel": (1, 2 * music, a),
        "One voice on both, with music on one": (1, a + music, a),
        "One voice on both, each with its own hiss at −10 dB": (1, a + hiss[0], a + hiss[1]),
        "One voice, and a copy 400 ms later": (1, delayed(a, 0.4), a),
        "One voice at two microphones in a room": (1, in_room(a, rng), in_room(a, rng)),
        "One voice, and a copy through a measured room": (1, a, 0.5 * through(a, room)),
        "A call, with one side 8 dB quieter": (2, a, 0.4 * b),
        "A GSM call with echo at −16 dB": (2, gsm(a), gsm(0.5 * b + 0.15 * delayed(gsm(a), 0.27))),
        "Two microphones, bleed at −14 dB": (2, a + 0.2 * in_room(b, rng), b + 0.2 * in_room(a, rng)),
        "Two microphones, bleed at −6 dB": (2, a + 0.5 * in_room(b, rng), b + 0.5 * in_room(a, rng)),
        "Two people, with music at −10 dB on both": (2, a + 0.3 * music, b + 0.3 * music),
    }


def hear(monitor, samples):
    """How many utterances are open in each 10 ms, the number of speakers, and the CPU seconds taken."""
    began, talking, speakers = time.process_time(), np.zeros(LENGTH // 160), set()
    for event in monitor.analyse(samples.astype(np.float32), sample_rate=RATE):
        if event.type == "utterance":
            talking[round(100 * event.start) : round(100 * event.end)] += 1
            speakers.add(event.speaker)
    return talking, len(speakers), time.process_time() - began


def call_cost(monitor, speech):
    """CPU seconds for a call in 20 ms frames of µ-law, and in frames of a hop."""
    soundfile.write(file := io.BytesIO(), soxr.resample(speech, RATE, 8_000), 8_000, "ULAW", format="RAW")
    data, spent = file.getvalue(), []
    for size in (160, 1_600):
        stream, began = monitor.stream(8_000, encoding="mulaw"), time.process_time()
        for start in range(0, len(data), size):
            stream.push(data[start : start + size])
        spent.append(time.process_time() - began)
    return spent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--pairs", type=int, default=4)
    parser.add_argument("--model", default="default")
    arguments = parser.parse_args()
    monitor, rng, data = Monitor(arguments.model), np.random.default_rng(0), arguments.data
    files = defaultdict(list)
    for line in csv.DictReader((data / "ordinary/manifest.csv").read_text().splitlines()):
        if line["split"] == arguments.split:
            files[line["speaker"]].append(data / "ordinary" / line["file"])
    people = [files[name][:8] for name in rng.permutation(sorted(files))]
    rooms, tunes = sorted(data.glob("rooms/*.flac")), sorted(data.glob("noise/music/*.opus"))
    monitor.warm_up()
    hear(monitor, talk(people[-1], 0, np.random.default_rng(1)))
    totals = defaultdict(lambda: np.zeros(7))
    for pair in range(arguments.pairs):
        a, b = talk(people[2 * pair], 0.3, rng), talk(people[2 * pair + 1], 2.0, rng)
        music = np.resize(read_audio(tunes[pair % len(tunes)]), LENGTH)
        room, alone = read_audio(rooms[pair % len(rooms)]), [hear(monitor, a), hear(monitor, b)]
        for name, (count, *channels) in scenes(a, b, music * LEVEL / music.std(), room, rng).items():
            talking, speakers, spent = hear(monitor, np.stack(channels, 1))
            clean, clean_speakers, clean_spent = map(sum, zip(*alone[:count], strict=True))
            lost, extra = (clean - talking).clip(0).sum(), (talking - clean).clip(0).sum()
            totals[name] += lost, extra, clean.sum(), speakers, clean_speakers, spent, clean_spent
    header("Scene", "Speech lost", "Extra speech", "Speakers; in the clean voices", "CPU ÷ the clean voices'")
    for name, (lost, extra, clean, speakers, clean_speakers, spent, clean_spent) in totals.items():
        counts = f"{speakers:.0f}; {clean_speakers:.0f}"
        row(name, f"{lost / clean:.1%}", f"{extra / clean:.1%}", counts, f"{spent / clean_spent:.2f}")
    frames, hops = np.min([call_cost(monitor, a) for _ in range(3)], 0)
    print(f"\nA call in 20 ms frames takes {frames / hops:.2f}× the CPU of one pushed a hop at a time.")


if __name__ == "__main__":
    main()
