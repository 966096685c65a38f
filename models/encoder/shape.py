"""The speech encoder's dimensions, which both back ends need and only one gets from torch."""

from typing import Annotated

import msgspec

from ...core.mel import MEL_BANDS
from ...core.segmenter import MAX_HOPS

HEAD_WIDTH = 64
PAST_MEL_FRAMES = 3


class EncoderShape(msgspec.Struct, frozen=True):
    """The first `layers` of a Whisper encoder. The first `full_rate_layers` run at 50 Hz, the rest at 25."""

    whisper: str = "tiny"
    width: Annotated[int, msgspec.Meta(ge=64, le=1280, multiple_of=64)] = 384
    layers: Annotated[int, msgspec.Meta(ge=1, le=32)] = 2
    full_rate_layers: Annotated[int, msgspec.Meta(ge=0, le=32)] = 1
    # The last `taps` layers are the output.
    taps: Annotated[int, msgspec.Meta(ge=1, le=32)] = 2
    # Whether a finished utterance is encoded once more, with attention over all of it.
    rehears: bool = False
    # A frame attends to its own hop and to this many before it.
    past_hops: Annotated[int, msgspec.Meta(ge=1, le=MAX_HOPS)] = 10
    # If not 0, the taps are projected to this width, and each frame is given a weight.
    projection: Annotated[int, msgspec.Meta(ge=0, le=4096)] = 0

    def frames_per_hop(self, layer: int) -> int:
        """How many frames of a hop one layer sees."""
        return 10 if layer < self.full_rate_layers else 5

    @property
    def output_width(self) -> int:
        """Values per output frame."""
        return self.projection or self.taps * self.width

    @property
    def moments_width(self) -> int:
        """Values per hop: the frames' mean and mean square, then their mean weight if they have one."""
        return 2 * self.output_width + bool(self.projection)

    @property
    def memory_shapes(self) -> list[tuple[int, int]]:
        """What each layer keeps of one hop: its frames' keys and values."""
        return [(self.frames_per_hop(layer), 2 * self.width) for layer in range(self.layers)]

    @property
    def state_shapes(self) -> list[tuple[int, ...]]:
        """One stream's state in a version 1 graph: the last mel frames, then each layer's keys and values."""
        pasts = [(self.past_hops * self.frames_per_hop(layer), self.width) for layer in range(self.layers)]
        return [(PAST_MEL_FRAMES, MEL_BANDS), *(shape for shape in pasts for _ in "kv")]
