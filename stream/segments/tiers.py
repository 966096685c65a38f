"""Praat's and ELAN's tiers. Most are a speaker's; some hold the speakers' names, or words within turns."""

import re
from bisect import bisect_left
from dataclasses import replace

from .segment import Segment

_NAMES = re.compile(r"speakers?|spk|who|diari[sz]ation", re.I)
_PARTS_OF_TURNS = re.compile(r"(.*[ _-])?(words?|phones?|phonemes?|syllables?)(@.*)?", re.I)
_NOBODY = re.compile(
    r"default|silences|speech|text|ortho|transcript(ion)?|(ipu|segment|sentence|turn|utterance)s?", re.I
)


def segments_of_tiers(tiers: dict[str, list[Segment]]) -> list[Segment]:
    """The turns in tiers whose segments carry each annotation as their text."""
    tiers = {name: tier for name, tier in tiers.items() if tier}
    turns = {name: tier for name, tier in tiers.items() if not _PARTS_OF_TURNS.fullmatch(name)}
    turns = turns or {name: tier for name, tier in tiers.items() if "word" in name.lower()} or tiers
    if names := next((name for name in turns if _NAMES.fullmatch(name)), None):
        transcript = next((tier for name, tier in tiers.items() if name != names), [])
        return _with_text(turns[names], transcript)
    found: dict[tuple[float, float, str | None], Segment] = {}
    for name, tier in turns.items():
        # ELAN's convention is tx@Anna and ft@Anna, for a speaker's text and its translation.
        speaker = None if _NOBODY.fullmatch(name) else name.rpartition("@")[2] or None
        for segment in tier:
            if not (name == "silences" and segment.text == "silent"):
                found.setdefault((segment.start, segment.end, speaker), replace(segment, speaker=speaker))
    return list(found.values())


def _with_text(names: list[Segment], transcript: list[Segment]) -> list[Segment]:
    transcript = sorted(transcript, key=lambda part: part.start + part.end)
    middles = [(part.start + part.end) / 2 for part in transcript]
    turns = []
    for turn in names:
        inside = transcript[bisect_left(middles, turn.start) : bisect_left(middles, turn.end)]
        text = " ".join(part.text for part in inside if part.text)
        turns.append(replace(turn, speaker=turn.text, text=text or None))
    return turns
