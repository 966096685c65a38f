"""Make cli/demo.opus: a dialogue between two synthetic voices whose delivery changes.

Usage: python docs/make_demo.py [OUTPUT]

It needs tools that tonegraph does not, so give it an environment of its own:
`pip install piper-tts==1.9.4 praat-parselmouth==0.4.7 huggingface_hub soundfile soxr`. The Piper voices
`ljspeech` and `john` are downloaded from rhasspy/piper-voices on Hugging Face.

The deliveries were adjusted until the shipped models reacted to them, so the clip is no evidence of accuracy.
"""

import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
import parselmouth
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from parselmouth.praat import call, run
from piper_tts import PiperVoice

RATE = 16_000
PAUSE_S = 0.6
CALM_LEVEL_DB = -33
ROOM_NOISE_DB = -72
TREMOR_HZ = 6


@dataclass(frozen=True)
class Delivery:
    """How a sentence differs from the way that its voice reads it."""

    pitch_semitones: float = 0
    pitch_range: float = 1
    rise_semitones: float = 0
    tremor_semitones: float = 0
    pace: float = 1
    gain_db: float = 0
    # Effort brightens a voice as well as raising its level.
    tilt_db_per_octave: float = 0


CALM = Delivery(pitch_range=0.7)
ANGRY = Delivery(pitch_semitones=7, pitch_range=1.5, pace=1.15, gain_db=13, tilt_db_per_octave=4)
SAD = Delivery(
    pitch_semitones=4,
    pitch_range=0.4,
    rise_semitones=-4,
    tremor_semitones=0.9,
    pace=0.75,
    gain_db=-4,
    tilt_db_per_octave=-2,
)
HAPPY = Delivery(pitch_semitones=4, pitch_range=2, pace=1.05, gain_db=6, tilt_db_per_octave=2)

# A voice is judged against its usual sound, so both begin calmly.
DIALOGUE = [
    ("john", CALM, "The train leaves at ten from platform four."),
    ("ljspeech", CALM, "Then we have time for a cup of coffee."),
    ("john", CALM, "We should get the tickets out before we go."),
    ("ljspeech", CALM, "I think they are in the side of my bag."),
    ("john", CALM, "There is only a map in that pocket."),
    ("ljspeech", CALM, "They may still be lying on the kitchen table."),
    ("john", ANGRY, "You left them at home? I told you three times!"),
    ("john", ANGRY, "I am sick of this! You never listen to me!"),
    ("ljspeech", SAD, "I am so sorry that I ruined our trip."),
    ("ljspeech", SAD, "I only wanted to see the sea again."),
    ("john", CALM, "Have one more look in your coat."),
    ("ljspeech", HAPPY, "Oh, here they are! I found them both!"),
    ("ljspeech", HAPPY, "How wonderful! We're going after all!"),
]


@cache
def load_voice(name):
    path = f"en/en_US/{name}/medium/en_US-{name}-medium.onnx"
    return PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", path + end) for end in ("", ".json")))


def synthesise(name, text):
    chunks = list(load_voice(name).synthesize(text))
    samples = np.concatenate([chunk.audio_float_array for chunk in chunks])
    return soxr.resample(samples.astype(float), chunks[0].sample_rate, RATE)


def change_prosody(samples, delivery):
    """Reshape the pitch contour about its median, and change the pace, by PSOLA."""
    # Praat stretches unvoiced sounds at random.
    run("random_initializeWithSeedUnsafelyButPredictably(0)")
    sound = parselmouth.Sound(samples, RATE)
    manipulation = call(sound, "To Manipulation", 0.01, 65, 400)
    median = call(sound.to_pitch(0.01, 65, 400), "Get quantile", 0, 0, 0.5, "Hertz")
    semitones = (
        f"{delivery.pitch_semitones} + {delivery.pitch_range} * 12 * log2(self / {median})"
        f" + {delivery.rise_semitones} * (x / xmax - 0.5)"
        f" + {delivery.tremor_semitones} * sin(2 * pi * {TREMOR_HZ / delivery.pace} * x)"
    )
    pitch = call(manipulation, "Extract pitch tier")
    call(pitch, "Formula", f"{median} * 2 ^ (({semitones}) / 12)")
    call([manipulation, pitch], "Replace pitch tier")
    duration = call(manipulation, "Extract duration tier")
    call(duration, "Add point", 0, 1 / delivery.pace)
    call([manipulation, duration], "Replace duration tier")
    return call(manipulation, "Get resynthesis (overlap-add)").values[0]


def tilt(samples, db_per_octave):
    octaves = np.log2(np.fft.rfftfreq(len(samples), 1 / RATE).clip(250, 3000) / 250)
    return np.fft.irfft(np.fft.rfft(samples) * 10 ** (db_per_octave * octaves / 20), len(samples))


def deliver(samples, delivery):
    samples = change_prosody(samples, delivery)
    samples = tilt(samples, delivery.tilt_db_per_octave)
    return samples * 10 ** ((CALM_LEVEL_DB + delivery.gain_db) / 20) / samples.std()


def save(sentences, path):
    pause = np.zeros(round(PAUSE_S * RATE))
    samples = np.concatenate([pause, *(part for sentence in sentences for part in (sentence, pause))])
    # No microphone gives digital silence.
    samples += np.random.default_rng(0).normal(0, 10 ** (ROOM_NOISE_DB / 20), len(samples))
    soundfile.write(path, samples, RATE, format="OGG", subtype="OPUS", compression_level=0.89)


def main():
    onnxruntime.set_seed(0)
    sentences = [deliver(synthesise(name, text), how) for name, how, text in DIALOGUE]
    save(sentences, sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[1] / "cli" / "demo.opus")


if __name__ == "__main__":
    main()
