"""RTTM speaker turns, which diarization scorers read. It has no place for emotion."""

import re

from .turns import TurnFormatter, distinct


class Rttm(TurnFormatter):
    """The file id is the recording's name without its extension."""

    def flush(self) -> bytes:
        recordings = list(self.recordings.values())
        file_ids = distinct([_token(recording.stem) for recording in recordings])
        lines = []
        for file_id, recording in zip(file_ids, recordings, strict=True):
            speakers = dict(recording.speakers())
            names = distinct([_token(name) for name in speakers])
            turns = [(turn, name) for name, own in zip(names, speakers.values(), strict=True) for turn in own]
            for turn, name in sorted(turns, key=lambda pair: pair[0].start_ms):
                times = f"{turn.start_ms / 1000:.3f} {(turn.end_ms - turn.start_ms) / 1000:.3f}"
                lines.append(f"SPEAKER {file_id} {turn.channel} {times} <NA> <NA> {name} <NA> <NA>\n")
        return "".join(lines).encode()


def _token(text: str) -> str:
    """Fields are split at spaces, and some readers take quotes as grouping."""
    return re.sub(r'[\s"]', "_", text) or "_"
