"""The probability of speech on each channel, and the channels on which that voice is at its loudest."""

from itertools import groupby

import numpy as np

from ...core.arrays import Array
from ...core.conditioning import CHUNK, CHUNK_CONTEXT
from ...core.crosstalk import CrosstalkFilter
from ...core.twin_channels import SILENT, TwinFinder
from ...models.backends.calls import Steps, together
from ...models.vad.gate import SpeechGate


class SeparateGates:
    """Each channel by itself: mono, and `--split-channels`."""

    def __init__(self, channels: int, device: str) -> None:
        self._gates = [SpeechGate(device) for _ in range(channels)]

    def push(self, samples: Array) -> Steps[tuple[list[Array], Array | None]]:
        """Take (channels, CHUNK_CONTEXT + chunks × CHUNK) samples."""
        return (yield from together(map(SpeechGate.push, self._gates, samples, strict=True))), None


class JointGates:
    """Each voice on one channel. Channels that carry the same signal share a gate."""

    def __init__(self, channels: int, device: str) -> None:
        self._gates = [SpeechGate(device) for _ in range(channels)]
        self._twins, self._crosstalk = TwinFinder(channels), CrosstalkFilter(channels)

    def push(self, samples: Array) -> Steps[tuple[list[Array], Array | None]]:
        """As `SeparateGates.push`, with the (chunks, channels) bit masks of `CrosstalkFilter.push`."""
        gates = self._twins.push(samples[:, CHUNK_CONTEXT - 1 :])
        own = np.zeros(gates.shape, np.float32)
        columns = enumerate(gates.T.tolist())
        yield from together(
            self._gate(c, samples[c], served, own[:, c]) for c, served in columns if c in served
        )
        probabilities = own[np.arange(len(gates))[:, None], gates] * (gates != SILENT)
        kept, reach = self._crosstalk.push(samples[:, CHUNK_CONTEXT:], probabilities, gates)
        return list(kept.T), reach

    def _gate(self, channel: int, samples: Array, served_by: list[int], result: Array) -> Steps[None]:
        end = 0
        for gate, stretch in groupby(served_by):
            start, end = end, end + len(list(stretch))
            if gate == channel:
                heard = samples[start * CHUNK : CHUNK_CONTEXT + end * CHUNK]
                result[start:end] = yield from self._gates[channel].push(heard)
