"""Every recording as the pipeline hears it, as recorded and in other conditions."""

import zlib
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ...core.arrays import Array
from ...core.timing import RATE
from ...models.encoder.streaming import SpeechEncoder
from ..data.augment import SPEEDS, RecordingConditions, change_speed, telephone
from ..fusion.examples import TrainingExample, UtteranceFeatures, hear
from .corpora import Recording

VIEWS = 5
_TELEPHONE_VIEW = 4
# Acted clips are short and ordinary ones long, so length would mean "neutral". In this view acted clips are
# joined into monologues, and in the other simulated ones ordinary speech is cut short.
_MONOLOGUE_VIEW = 2
_CLIPS_JOINED = 3
# Ordinary speech is only assumed to be neutral. Taught as surely neutral, it would make anything that is
# recorded like it so. With this much doubt, nine tenths of it stay neutral on validation speakers.
DOUBT = 0.25
_MARGIN = RATE // 4


def render(
    recordings: list[Recording], view: int, channels: RecordingConditions, encoder: SpeechEncoder
) -> Iterator[tuple[int, UtteranceFeatures]]:
    """One view's utterances, each with the index of its recording. A speaker keeps one room."""
    for index, samples in _excerpts(recordings, view):
        recording = recordings[index]
        if view == _TELEPHONE_VIEW:
            samples = telephone(samples)
        elif view:
            random = np.random.default_rng([zlib.crc32(recording.speaker.encode()), view])
            speed = 1.0 if recording.validation else SPEEDS[random.integers(len(SPEEDS))]
            samples = channels.apply(change_speed(samples, speed), random)
        yield from ((index, heard) for heard in hear(samples, encoder, view))


def lesson(recording: Recording, heard: UtteranceFeatures) -> TrainingExample:
    """What an utterance of this recording teaches."""
    dimensions = recording.dimensions if recording.target.any() else recording.dimensions * np.nan
    shares = recording.target
    if not recording.acted:
        shares = (1 - DOUBT) * shares + DOUBT / len(shares)
    return TrainingExample(heard, recording.speaker, shares, dimensions, recording.possible, recording.acted)


def _excerpts(recordings: list[Recording], view: int) -> Iterator[tuple[int, Array]]:
    random = np.random.default_rng(view)
    waiting: dict[tuple[str, str], list[Array]] = defaultdict(list)
    for index in random.permutation(len(recordings)).tolist():
        recording = recordings[index]
        samples, start, end = recording.samples, recording.speech_start, recording.speech_end
        if not recording.target.any():
            continue
        if recording.acted and view == _MONOLOGUE_VIEW:
            parts = waiting[recording.speaker, recording.label]
            parts.append(samples[start:end])
            if len(parts) == _CLIPS_JOINED:
                yield index, np.concatenate((samples[:start], *parts, samples[end:]))
                parts.clear()
        elif recording.acted or view in (0, _MONOLOGUE_VIEW):
            yield index, samples
        else:
            length = int(random.uniform(1.3, 3) * RATE)
            first = int(random.integers(start, max(end - length, start) + 1))
            lead_in, tail = samples[max(start - _MARGIN, 0) : start], samples[end : end + _MARGIN]
            yield index, np.concatenate((lead_in, samples[first : min(first + length, end)], tail))
