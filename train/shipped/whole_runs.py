"""An encoder over whole runs of speech at once, as training needs it."""

import numpy as np
import torch
from torch import Tensor

from ...models.encoder.inputs import causal_windows, whole_windows
from ...models.encoder.shape import EncoderShape


def encoder_inputs(
    shape: EncoderShape, mel: Tensor, lengths: list[int], places: Tensor | None = None
) -> tuple[Tensor, ...]:
    """An encoder's arguments for whole runs, whose overlapped `mel` lies end to end."""
    causal = causal_windows([0] * len(lengths), lengths, shape.past_hops)
    windows = whole_windows(lengths) if shape.rehears else causal
    if places is None:
        places = torch.from_numpy(np.concatenate([np.arange(length) for length in lengths]))
    return mel, *(values.to(mel.device, non_blocking=True) for values in (places, torch.from_numpy(windows)))


def pooled(moments: Tensor, lengths: list[int]) -> Tensor:
    """Each run's weighted mean and spread, from its hops' moments."""
    owners = torch.from_numpy(np.repeat(np.arange(len(lengths)), lengths)).to(
        moments.device, non_blocking=True
    )
    totals = moments.new_zeros(len(lengths), moments.shape[1]).index_add(0, owners, moments)
    mean, square = (totals[:, :-1] / totals[:, -1:]).chunk(2, 1)
    return torch.cat((mean, (square - mean * mean).clamp(min=1e-4).sqrt()), 1)
