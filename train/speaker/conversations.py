"""Conversations of validation speakers, as the voiceprints that a tracker would be given."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.acoustics import AcousticStream
from ...core.arrays import Array
from ...core.timing import HOP, RATE
from ...core.voiceprint import utterance_voiceprint
from ...models.backends.calls import run
from ...models.speaker.model import SpeakerModel
from ...stream.pipeline.segmentation import find_speech
from ...stream.replay.decoder import read_audio
from ..data.augment import RecordingConditions, telephone
from .corpora import SpeechClip

# How many of each kind to make from each corpus.
PLAN = {
    "ordinary": {"turns": 72, "long": 6},
    "voices": {"turns": 18},
    "crema-d": {"turns": 48, "long": 3, "angry": 30, "calm": 30},
    "banglaser": {"turns": 12, "angry": 9, "calm": 9},
    "emotale": {"turns": 18, "long": 1, "angry": 12, "calm": 12},
    "aesdd": {"turns": 9},
}
_CLIPS_EACH = {"turns": 6, "long": 60, "angry": 4, "calm": 4}
_PROFILE_CLIPS = 4

Channel = Callable[[Array], Array]


class Turn(NamedTuple):
    """`start` and `end` are in samples."""

    start: int
    end: int
    speaker: str
    label: str


class Run(NamedTuple):
    """A voiceprint for each hop, and the index of its turn, or -1."""

    voiceprints: Array
    turns: Array


class Conversation(NamedTuple):
    """`profiles` are calm voiceprints, from other clips: of one who speaks, and of one who is absent."""

    corpus: str
    kind: str
    turns: list[Turn]
    runs: list[Run]
    profiles: dict[str, Array]


def conversations(clips: Sequence[SpeechClip], conditions: RecordingConditions) -> Iterator[Conversation]:
    """Each is of one corpus and one channel: clean, a telephone, or a room and its noise."""
    model, random = SpeakerModel(), np.random.default_rng(0)
    for corpus, kinds in PLAN.items():
        people = defaultdict(list)
        for clip in clips:
            if clip.corpus == corpus:
                people[clip.speaker].append(clip)
        for kind, number in ((kind, number) for kind, count in kinds.items() for number in range(count)):
            room = partial(_recorded, conditions, int(random.integers(1 << 30)))
            channel: Channel = (np.asarray, telephone, room)[number % 3]
            source = str(random.choice(sorted(people))).partition("/")[0]
            names = random.permutation([name for name in sorted(people) if name.startswith(source)]).tolist()
            own = [[people[name][index] for index in random.permutation(len(people[name]))] for name in names]
            profiles: dict[str, Array] = {}
            for spoken in (own[0], own[-1]) if kind == "turns" else ():
                if len(calm := _labelled(spoken, "neutral")[:_PROFILE_CLIPS]) == _PROFILE_CLIPS:
                    spoken[:] = [clip for clip in spoken if all(clip is not used for used in calm)]
                    # Half of the profiles were recorded on another day.
                    heard = _hear(model, (channel if number % 2 else np.asarray)(_join(calm, random)[0]), [])
                    voiceprints = [utterance_voiceprint(each.voiceprints.sum(0)) for each in heard]
                    profiles |= {calm[0].speaker: np.sum(voiceprints, 0)} if voiceprints else {}
            script = _script(kind, own, random)
            # An actor may lack the labels that a scene needs.
            if kind in ("angry", "calm") and len(script) <= _CLIPS_EACH[kind]:
                continue
            samples, turns = _join(script, random)
            if runs := _hear(model, channel(samples), turns):
                yield Conversation(corpus, kind, turns, runs, profiles)


def meetings(folder: Path) -> Iterator[Conversation]:
    """Real ones, with their turns from RTTM files."""
    model = SpeakerModel()
    for path in sorted(folder.glob("*.flac")):
        rows = [line.split() for line in path.with_suffix(".rttm").read_text("utf-8").splitlines()]
        turns = [
            Turn(int(float(r[3]) * RATE), int((float(r[3]) + float(r[4])) * RATE), r[7], "") for r in rows
        ]
        yield Conversation("meetings", "turns", turns, _hear(model, read_audio(path), turns), {})


def _recorded(conditions: RecordingConditions, seed: int, samples: Array) -> Array:
    return conditions.apply(samples, np.random.default_rng(seed))


def _labelled(clips: list[SpeechClip], label: str) -> list[SpeechClip]:
    return [clip for clip in clips if clip.label == label]


def _script(kind: str, people: list[list[SpeechClip]], random: np.random.Generator) -> list[SpeechClip]:
    each = _CLIPS_EACH[kind]
    if kind == "angry":
        return _labelled(people[0], "neutral")[:each] + _labelled(people[0], "angry")[:each]
    if kind == "calm":
        return _labelled(people[0], "neutral")[:each] + _labelled(people[1], "neutral")[:each]
    clips = [clip for own in people[: 4 if kind == "long" else random.integers(2, 5)] for clip in own[:each]]
    return [clips[index] for index in random.permutation(len(clips))]


def _join(clips: list[SpeechClip], random: np.random.Generator) -> tuple[Array, list[Turn]]:
    """Each person is set to one level, about which their clips vary as they were recorded."""
    levels = defaultdict(list)
    for clip in clips:
        levels[clip.speaker].append(clip.samples.astype(np.float32).std())
    samples = random.standard_normal(sum(len(clip.samples) + RATE for clip in clips), np.float32) * 1e-4
    turns, end = [], RATE // 2
    for clip in clips:
        # A clip's first and last hops are partly silent, so overlapping them leaves no pause.
        start = end + int(random.uniform(-0.3, 0.7) * RATE)
        end = start + len(clip.samples)
        samples[start:end] += clip.samples * np.float32(0.02 / np.median(levels[clip.speaker]))
        turns.append(Turn(start, end, clip.speaker, clip.label))
    return samples[: end + RATE // 2] / np.float32(max(np.abs(samples).max(), 1)), turns


def _hear(model: SpeakerModel, samples: Array, turns: list[Turn]) -> list[Run]:
    runs = []
    for piece, hops in find_speech(samples):
        middles, numbers = np.array(piece.hops) * HOP + HOP // 2, np.full(len(hops), -1)
        # Where turns overlap, the longer is the one that counts.
        for number, turn in sorted(enumerate(turns), key=lambda pair: pair[1].end - pair[1].start):
            numbers[(turn.start <= middles) & (middles < turn.end)] = number
        runs.append(Run(run(model.stream().push(AcousticStream().push(hops, piece.lead))), numbers))
    return runs
