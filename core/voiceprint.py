"""Voiceprints, and the evidence that two are one person's.

A voiceprint is a float32 row that adds: an utterance's is the sum of its hops', and a person's the sum of
their utterances'. It begins with totals of how the speech sounded, and ends with the embedding.
"""

import numpy as np

from .acoustics import PROSODY, Frames
from .arrays import Array
from .kernels import kernel, zeros
from .mel import FRAMES_PER_HOP

# WEIGHT is the speaker network's. PITCH, TILT and LEVEL are summed over voiced frames, in hops.
HOPS, UTTERANCES, WEIGHT, VOICED, PITCH, TILT, LEVEL, EMBEDDING = range(8)
_ALPHA_RATIO = PROSODY.index("alpha_ratio")
# Unvoiced frames count a little, at a middling pitch, so that a whisper has a level too.
_UNVOICED_WEIGHT, _MIDDLING_PITCH = 0.01, 31.0


def hop_voiceprints(voices: Array, frames: Frames) -> Array:
    """A row for each hop, from the speaker network's weighted embeddings and weights."""
    return _hop_voiceprints(voices, frames.prosody, frames.pitch, frames.loudness)


def utterance_voiceprint(total: Array) -> Array:
    """The sum of an utterance's hops, scaled so that it counts for its length, however it sounded."""
    voiceprint = total.copy()
    embedding = voiceprint[EMBEDDING:]
    embedding *= total[HOPS] / (np.sqrt(embedding @ embedding) + np.float32(1e-9))
    voiceprint[UTTERANCES] = 1
    return voiceprint


def level_db(voiceprints: Array) -> Array:
    """The mean level of voiced speech, with an arbitrary offset."""
    return voiceprints[..., LEVEL] / voiceprints[..., VOICED]


@kernel(fastmath=True)
def _hop_voiceprints(voices: Array, prosody: Array, pitch: Array, loudness: Array) -> Array:
    rows = zeros((len(voices), EMBEDDING + voices.shape[1] - 1), np.float32)
    for h in range(len(voices)):
        row = rows[h]
        row[HOPS], row[WEIGHT] = 1, voices[h, -1]
        for k in range(voices.shape[1] - 1):
            row[EMBEDDING + k] = voices[h, k]
        for f in range(FRAMES_PER_HOP):
            voiced = pitch[h, f] > 0
            weight = (1.0 if voiced else _UNVOICED_WEIGHT) / FRAMES_PER_HOP
            row[VOICED] += weight
            row[PITCH] += weight * (pitch[h, f] if voiced else _MIDDLING_PITCH)
            row[TILT] += weight * prosody[h, f, _ALPHA_RATIO]
            row[LEVEL] += weight * loudness[h, f]
    return rows


@kernel(fastmath=True, error_model="numpy")
def cosine(a: Array, b: Array) -> float:
    """Between two voiceprints' embeddings."""
    both = first = second = np.float32(0)
    for k in range(np.uint64(EMBEDDING), np.uint64(len(a))):
        both += a[k] * b[k]
        first += a[k] * a[k]
        second += b[k] * b[k]
    return float(both / (np.sqrt(first) * np.sqrt(second) + 1e-12))


@kernel(fastmath=True, error_model="numpy")
def circumstances(a: Array, b: Array) -> tuple[float, ...]:
    """What decides how alike one person's two voiceprints should be."""
    brevity = 1 / np.sqrt(a[VOICED] + 1.0) + 1 / np.sqrt(b[VOICED] + 1.0)
    fewness = 1 / max(a[UTTERANCES], 1.0) + 1 / max(b[UTTERANCES], 1.0)
    pitch, tilt, level = _gap(a, b, PITCH, 6.0), _gap(a, b, TILT, 8.0), _gap(a, b, LEVEL, 8.0)
    # One is both higher and louder. Level alone is only a distance from the microphone.
    raised = max(min(pitch, level), min(-pitch, -level), 0.0)
    # How much the speaker network trusted their frames.
    clarity = np.float64(a[WEIGHT] / a[HOPS] + b[WEIGHT] / b[HOPS])
    return 1.0, brevity, fewness, abs(pitch), abs(tilt), raised, clarity


@kernel(fastmath=True, inline="always")
def _gap(a: Array, b: Array, column: int, unit: float) -> float:
    return min(max(float(a[column] / a[VOICED] - b[column] / b[VOICED]) / unit, -2.0), 2.0)


@kernel(fastmath=True, error_model="numpy")
def same_voice(a: Array, b: Array, coefficients: Array) -> float:
    """The log-likelihood ratio of one person against two, in nats.

    It is linear in the cosine, with a slope and an offset (`coefficients`' rows) that follow circumstances.
    """
    alike, terms, total = cosine(a, b), circumstances(a, b), 0.0
    for k in range(len(terms)):
        total += terms[k] * (coefficients[0, k] * alike + coefficients[1, k])
    return total if total > 0 else total * (1 - _shouting(a, b))


@kernel(fastmath=True, error_model="numpy")
def _shouting(a: Array, b: Array) -> float:
    """From 0 to 1, as one is 6 to 9 semitones higher, 8 to 12 dB louder and 5 to 8 dB brighter.

    The network cannot recognise someone who shouts, so such a difference is no evidence of another person.
    """
    pitch, tilt, level = _gap(a, b, PITCH, 6.0), _gap(a, b, TILT, 5.3), _gap(a, b, LEVEL, 8.0)
    effort = max(min(pitch, tilt, level), min(-pitch, -tilt, -level))
    return min(max(2 * (effort - 1), 0.0), 1.0)
