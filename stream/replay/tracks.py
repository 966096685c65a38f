"""Which of a film's sound tracks has the speech."""

import threading
from collections.abc import Callable
from contextlib import suppress
from itertools import islice, takewhile
from typing import TYPE_CHECKING

from ...core.errors import TonegraphError
from ..events import Estimate
from .decoder import Decoder

if TYPE_CHECKING:
    from ..monitor import Monitor

# Five seconds of speech, which is more than the gate takes by mistake from most music.
_ENOUGH_ESTIMATES = 25
_BLOCK_S = 5.0


def track_with_speech(
    monitor: Monitor, usual: Decoder, decode: Callable[[int], Decoder], stop: threading.Event
) -> int:
    """The first track that has enough speech, starting with the `usual` one; or else the one with most."""
    heard = dict.fromkeys([usual.track, *range(1, usual.tracks + 1)], 0)
    for track in heard:
        with suppress(TonegraphError), decode(track) as decoder:
            stream = monitor.stream(decoder.sample_rate, speakers=1, channels=decoder.channels)
            blocks = takewhile(lambda _: not stop.is_set(), decoder.blocks(_BLOCK_S))
            estimates = (e for frames, _ in blocks for e in stream.push(frames) if isinstance(e, Estimate))
            heard[track] = len(list(islice(estimates, _ENOUGH_ESTIMATES)))
        if heard[track] == _ENOUGH_ESTIMATES:
            break
    return max(heard, key=heard.__getitem__)
