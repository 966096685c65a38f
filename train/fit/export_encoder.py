"""The speech encoder as a bundle's file."""

from collections.abc import Iterable

import torch

from ...core.mel import FRAMES_PER_HOP, MEL_BANDS
from ...models.encoder.inputs import causal_windows
from ...models.encoder.network import Encoder
from ...models.encoder.shape import PAST_MEL_FRAMES
from .export_graph import export_graph
from .quantisation import quantised


def export_encoder(encoder: Encoder, calibration: Iterable[tuple[torch.Tensor, ...]] | None = None) -> bytes:
    """Given the encoder's inputs for some speech, it is quantised to 8 bits."""
    shape = encoder.shape
    inputs = [
        torch.zeros(3, PAST_MEL_FRAMES + FRAMES_PER_HOP, MEL_BANDS),
        torch.arange(3),
        torch.from_numpy(causal_windows([2], [3], shape.past_hops)),
        *(torch.zeros(2, *size) for size in shape.memory_shapes),
    ]
    varying = [{0: "hops"}, {0: "hops"}, {0: "hops", 1: "window"}, *[{0: "kept"}] * shape.layers]
    return export_graph(encoder if calibration is None else quantised(encoder, calibration), inputs, varying)
