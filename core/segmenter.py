"""Speech probabilities to runs of speech on the session's grid of hops, decided causally."""

from dataclasses import dataclass, field

from .conditioning import CHUNK
from .timing import HOP

_ONSET = 0.6
_SUSTAIN = 0.2
# A run needs this many sure chunks (224 ms), and ends after this much silence (320 ms).
MIN_CHUNKS = 7
_CLOSING_SILENCE = 10 * CHUNK
_FALSE_START_SILENCE = 3 * CHUNK
_PRE_ROLL = 1_280
# A run starts at most this long before it is confirmed, which bounds the wait for its first update.
MAX_LEAD = 2 * HOP - CHUNK
# A monologue is cut at its first dip after 6 s, and at 8 s regardless.
_SOFT_MAX_HOPS = 30
MAX_HOPS = 40


@dataclass(slots=True)
class Piece:
    """The next hops of the run that began at sample `start`. `end` is set on the run's last piece.

    The first `lead` hops were over before the run was confirmed: models hear them, but they get no update.
    """

    start: int
    hops: list[int] = field(default_factory=list)
    lead: int = 0
    end: int | None = None
    # The sample at which the end was decided.
    closed_at: int = 0


class Segmenter:
    """Chunks are counted from `origin`, a hop boundary; no run starts before sample `floor`."""

    def __init__(self, origin: int = 0, floor: int = 0, min_chunks: int = MIN_CHUNKS) -> None:
        self.position, self._min_chunks = origin, min_chunks
        self._hop = origin // HOP
        self._floor = max(origin, floor)
        self._start: int | None = None
        self._speech_end = 0
        self._sure_chunks = 0
        self._run_hops = 0
        self._pieces: list[Piece] = []

    @property
    def due(self) -> int:
        """The earliest sample count at which `push` could have something to say."""
        hop_end = (self._hop + 1) * HOP
        return min(hop_end, self._speech_end + _CLOSING_SILENCE) if self._run_hops else hop_end

    def push(self, probabilities: list[float], heard: int) -> list[Piece]:
        """Take the probabilities of every whole chunk up to sample `heard`."""
        for probability in probabilities:
            self._pass_hops(self.position + CHUNK - 1)
            self._take_chunk(probability)
        self._pass_hops(heard)
        pieces, self._pieces = self._pieces, []
        return pieces

    def flush(self) -> list[Piece]:
        """End the open run, if there is one."""
        self._close()
        return self.push([], 0)

    def _take_chunk(self, probability: float) -> None:
        self.position += CHUNK
        if self._start is None:
            if probability < _ONSET or self.position <= self._floor:
                return
            self._start = max(self.position - CHUNK - _PRE_ROLL, self._floor)
        confirmed = self._sure_chunks >= self._min_chunks
        if not confirmed:
            self._start = max(self._start, self.position - MAX_LEAD)
        if probability >= _SUSTAIN:
            self._speech_end = self.position
            self._sure_chunks += probability >= _ONSET
        elif self.position - self._speech_end >= (_CLOSING_SILENCE if confirmed else _FALSE_START_SILENCE):
            self._close()

    def _pass_hops(self, heard: int) -> None:
        while (self._hop + 1) * HOP <= heard:
            hop = self._hop
            self._hop += 1
            if self._start is None or self._sure_chunks < self._min_chunks or self._speech_end <= hop * HOP:
                continue
            piece = self._open_piece(self._start)
            first = hop if self._run_hops else self._start // HOP
            piece.lead += hop - first
            piece.hops.extend(range(first, hop + 1))
            self._run_hops += hop + 1 - first
            self._floor = self._hop * HOP
            if self._run_hops >= (_SOFT_MAX_HOPS if self._speech_end < self.position else MAX_HOPS):
                self._close()

    def _open_piece(self, start: int) -> Piece:
        if not self._pieces or self._pieces[-1].end is not None:
            self._pieces.append(Piece(start))
        return self._pieces[-1]

    def _close(self) -> None:
        if self._start is not None and self._run_hops:
            piece = self._open_piece(self._start)
            piece.end, piece.closed_at = self._speech_end, max(self.position, self._hop * HOP)
        self._start = None
        self._sure_chunks = self._run_hops = 0
