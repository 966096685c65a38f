"""WebVTT and SRT. Teams names a speaker in a voice tag, Zoom as "Anna: ", WhisperX as "[SPEAKER_00]: "."""

import re
from pathlib import Path

import webvtt
from webvtt.errors import MalformedCaptionError, MalformedFileError

from ...core.errors import TonegraphError
from .segment import NUMBERED_SPEAKER, ByRecording, segment_at

_PREFIX = re.compile(r"(?:\[([^\]\n]{1,60})\]|([^:\n]{1,60}))(?::(?:\s+|$)|：)")


def parse_subtitles(text: str, path: Path, format: str) -> ByRecording:
    """A segment for each cue. `format` is "vtt" or "srt"."""
    try:
        subtitles = webvtt.from_string(text.lstrip(), format=format)
    except (MalformedCaptionError, MalformedFileError) as error:
        raise TonegraphError(f"{path} is damaged ({str(error)[:80]}): export it again") from error
    for issue in subtitles.parse_issues:
        if re.search(r"->|\d:\d\d[.,]\d", " ".join(issue.lines)):
            raise TonegraphError(f"{path}, line {issue.line}: a cue's times cannot be read: mend them")
    texts = [cue.text.strip() for cue in subtitles.captions]
    prefixes = [_PREFIX.match(text) for text in texts]
    # One cue may just hold a colon. Names are what most cues start with.
    are_names = 2 * sum(map(bool, prefixes)) > len(prefixes)
    segments = []
    for cue, words, prefix in zip(subtitles.captions, texts, prefixes, strict=True):
        speaker = cue.voice
        if prefix:
            name = (prefix[1] or prefix[2]).strip()
            if name == speaker if speaker else are_names or prefix[1] or NUMBERED_SPEAKER.fullmatch(name):
                speaker, words = name, words[prefix.end() :]
        start, end = cue.start_in_milliseconds / 1000, cue.end_in_milliseconds / 1000
        segments.append(segment_at(f"{path}, the cue at {cue.start}", start, end, speaker, words))
    return {"": segments}
