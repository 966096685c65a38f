"""Finding a session's audio, and adding each turn's graphs from it."""

from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING

from ...core.errors import TonegraphError
from ...stream.replay.byte_source import open_local
from .sessions import PackedGraphs, Session

# A log without its audio is reported on without loading NumPy, Numba or PyAV.
if TYPE_CHECKING:
    from ...core.arrays import Array

_SAME_LENGTH_S = 0.1


def audio_beside(log: Path, session: Session) -> Path | None:
    """The session's recording, if a file of its name and length is beside the log or below this folder.

    A log may come from anyone, so it cannot point elsewhere, such as at a network share.
    """
    if session.live or session.duration_s is None:
        return None
    source = PureWindowsPath(session.source)
    candidates = [log.parent / source.name]
    if not source.anchor and ".." not in source.parts:
        candidates.insert(0, Path(*source.parts))
    elif Path(session.source).is_relative_to(Path.cwd()) and ".." not in source.parts:
        candidates.insert(0, Path(session.source))
    return next((path for path in candidates if _lasts(path, session.duration_s)), None)


def add_graphs(session: Session, audio: Path) -> None:
    """Give each turn its graphs. Raises if the audio ends before the session's speech does."""
    from .utterance_graphs import Span, utterance_graphs

    spans = [
        Span(turn.start, turn.end, turn.channel, [point[0] for point in turn.trace]) for turn in session.turns
    ]
    for index, (series, edges, correlations) in utterance_graphs(audio, spans, session.grid_s):
        session.turns[index].graphs = PackedGraphs(
            _as_bytes(series),
            edges.astype("<u2").tobytes(),
            _as_bytes(correlations),
            round(float(correlations.max(initial=0)), 3),
        )
    if any(turn.graphs is None for turn in session.turns):
        raise TonegraphError(f"{audio} is shorter than the log: give the audio that it was made from")


def _lasts(path: Path, duration_s: float) -> bool:
    try:
        if not path.is_file():
            return False
        from ...stream.replay.decoder import Decoder

        with open_local(path) as file, Decoder(file, str(path)) as decoder:
            return abs((decoder.duration_s or 0) - duration_s) < _SAME_LENGTH_S
    except (TonegraphError, OSError):
        return False


def _as_bytes(values: "Array") -> bytes:
    return (values / (values.max(initial=0) or 1) * 255).round().astype("u1").tobytes()
