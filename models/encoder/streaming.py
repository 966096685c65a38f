"""A bundle's speech encoder, as the pipeline runs it."""

from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.mel import MEL_BANDS
from ..backends.calls import Steps, Values, call
from ..backends.devices import Graph
from .inputs import causal_windows, overlapped, whole_windows
from .shape import PAST_MEL_FRAMES, EncoderShape


class _Past(NamedTuple):
    """What a run keeps: its length, its last mel frames, and keys and values where the graph left them."""

    hops: int = 0
    mel: Array | None = None
    memory: Any = None


class SpeechEncoder:
    """Weights without state, shared by every stream. `graph` is the `Encoder`'s pass."""

    def __init__(self, shape: EncoderShape, graph: Graph) -> None:
        self.shape, self._graph = shape, graph
        self._nothing_kept = [np.zeros((0, *size), np.float32) for size in shape.memory_shapes]

    def stream(self) -> EncoderStream:
        """The state of a run of speech that is about to begin."""
        return EncoderStream(self)

    def encode_whole(self, mel: Array) -> Steps[Array]:
        """Output moments for a whole utterance, with attention over all of it."""
        return (yield from call(self._whole_runs, mel))[0]

    def continue_runs(self, calls: list[Values]) -> list[Values]:
        """As a `Network`: the next mel and the past in; moments and the next past out."""
        outputs: list[Values] = []
        first = hops = 0
        for last, (mel, _) in enumerate(calls, 1):
            hops += len(mel)
            if hops >= self._graph.batch_hops or last == len(calls):
                outputs += self._continue(calls[first:last])
                first, hops = last, 0
        return outputs

    def _continue(self, calls: list[Values]) -> list[Values]:
        limit, join = self.shape.past_hops, self._graph.join
        memories = [past.memory for _, past in calls if past.hops]
        moments, *fresh = self._graph(
            np.concatenate([overlapped(mel, past.mel) for mel, past in calls]),
            np.concatenate(
                [np.arange(past.hops, past.hops + len(mel), dtype=np.int64) for mel, past in calls]
            ),
            causal_windows(
                [min(past.hops, limit) for _, past in calls], [len(mel) for mel, _ in calls], limit
            ),
            *(map(join, zip(*memories, strict=True)) if memories else self._nothing_kept),
        )
        outputs: list[Values] = []
        end = 0
        for mel, past in calls:
            start, end = end, end + len(mel)
            memory = [layer[max(start, end - limit) : end] for layer in fresh]
            if past.hops and len(mel) < limit:
                memory = [
                    join((old[len(mel) - limit :], new)) for old, new in zip(past.memory, memory, strict=True)
                ]
            outputs.append(
                (moments[start:end], _Past(past.hops + len(mel), mel[-1, -PAST_MEL_FRAMES:], memory))
            )
        return outputs

    def _whole_runs(self, calls: list[Values]) -> list[Values]:
        return [
            self._graph(
                overlapped(mel),
                np.arange(len(mel), dtype=np.int64),
                whole_windows([len(mel)]),
                *self._nothing_kept,
            )
            for (mel,) in calls
        ]


class Version1Encoder(SpeechEncoder):
    """A version 1 bundle's graph takes one run at a time, and keeps its own windows."""

    def continue_runs(self, calls: list[Values]) -> list[Values]:
        """As a `Network`: the next mel and the past in; moments and the next past out."""
        outputs: list[Values] = []
        for mel, past in calls:
            rows = []
            # Given several hops, a graph that rehears would let each see the later ones.
            for part in mel[:, None] if self.shape.rehears else [mel]:
                moments, _, *memory = self._step(part, past)
                rows.append(moments)
                past = _Past(past.hops + len(part), None, memory)
            outputs.append((np.concatenate(rows), past))
        return outputs

    def _whole_runs(self, calls: list[Values]) -> list[Values]:
        return [self._step(mel, _Past()) for (mel,) in calls]

    def _step(self, mel: Array, past: _Past) -> Values:
        memory = past.memory or [np.zeros(size, np.float32) for size in self.shape.state_shapes]
        places = np.arange(past.hops, past.hops + len(mel), dtype=np.int64)
        return self._graph(mel.reshape(-1, MEL_BANDS), places, *memory)


class EncoderStream:
    """The encoder's state for one run of speech. Each frame is encoded once."""

    def __init__(self, encoder: SpeechEncoder) -> None:
        self._encoder, self._past = encoder, _Past()

    def push(self, mel: Array) -> Steps[Array]:
        """Output moments, a row for each hop of mel (hops, frames, bands)."""
        moments, self._past = yield from call(self._encoder.continue_runs, mel, self._past)
        return moments
