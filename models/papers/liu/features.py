"""The five feature sets of Liu et al., over the 4 s that end at each 100 ms step."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from ....core.arrays import Array
from ....core.timing import HOP, WINDOW_HOPS
from .. import opensmile_features as smile
from ..spectrogram import MFCC_WIDTH, mfcc_with_deltas
from . import deep_spectrum
from .settings import Design

STEPS_PER_HOP = 2
FRAMES_PER_STEP = 10
WINDOW_STEPS = WINDOW_HOPS * STEPS_PER_HOP
SOURCE_WIDTHS = {"egemaps": smile.DESCRIPTORS, "mfcc": MFCC_WIDTH, "deep_spectrum": deep_spectrum.WIDTH}
_STEP = HOP // STEPS_PER_HOP
_WINDOW = WINDOW_HOPS * HOP
# Each hop's frames see this much of the past and none of the future, in training as in a stream.
_CONTEXT = 1600
_IMAGES_AT_ONCE = 16
_FRAME_EXTRACTORS = {"egemaps": smile.egemaps_descriptors, "mfcc": mfcc_with_deltas}


class SourceStream:
    """What is taken from the audio, before any learning: frames at 100 Hz, and Deep Spectrum by step."""

    def __init__(self, design: Design, sources: Sequence[str], device: torch.device) -> None:
        self._design, self._sources, self._device = design, sources, device
        self._past = np.zeros(_WINDOW, np.float32)
        self._steps = 0
        self._last_image = np.zeros((1, deep_spectrum.WIDTH), np.float16)

    def push(self, samples: Array) -> dict[str, Array]:
        """The sources of whole hops at 16 kHz."""
        audio = np.concatenate([self._past, samples], dtype=np.float32)
        self._past = audio[-_WINDOW:]
        hops = [audio[end - HOP - _CONTEXT : end] for end in range(_WINDOW + HOP, len(audio) + 1, HOP)]
        frames = STEPS_PER_HOP * FRAMES_PER_STEP
        return {
            name: np.concatenate([_FRAME_EXTRACTORS[name](hop)[-frames:] for hop in hops])
            if name in _FRAME_EXTRACTORS
            else self._deep_spectrum(audio)
            for name in self._sources
        }

    def _deep_spectrum(self, audio: Array) -> Array:
        ends = np.arange(_WINDOW + _STEP, len(audio) + 1, _STEP)
        fresh = (self._steps + np.arange(len(ends))) % self._design.deep_spectrum_every == 0
        self._steps += len(ends)
        windows = [audio[end - _WINDOW : end] for end in ends[fresh]]
        batches = [
            deep_spectrum.deep_spectrum(
                windows[i : i + _IMAGES_AT_ONCE], self._design.image_size, self._device
            )
            for i in range(0, len(windows), _IMAGES_AT_ONCE)
        ]
        rows = np.concatenate([self._last_image, *batches], dtype=np.float16)
        self._last_image = rows[-1:]
        return rows[np.cumsum(fresh)]


def feature_widths(design: Design) -> dict[str, int]:
    """The length of each vertex's vector."""
    widths = {name: width * (2 if name in _FRAME_EXTRACTORS else 1) for name, width in SOURCE_WIDTHS.items()}
    return {name: widths.get(name, design.words) for name in design.vertices}


def codebook_shapes(design: Design) -> dict[str, tuple[int, ...]]:
    """The arrays that the bags of words need: each one's words, and the gain that standardises frames."""
    shapes: dict[str, tuple[int, ...]] = {}
    for name in design.vertices:
        if name.startswith("boaw_"):
            width = SOURCE_WIDTHS[name.removeprefix("boaw_")]
            shapes |= {f"{name}.words": (design.words, width), f"{name}.gain": (width,)}
    return shapes


def window_features(
    design: Design, sources: Mapping[str, Array], codebooks: Mapping[str, Array]
) -> list[Array]:
    """Each vertex's (steps, width) vectors. The first windows are as long as there is audio."""
    vectors = []
    for name in design.vertices:
        source = sources[name.removeprefix("boaw_")]
        if name in _FRAME_EXTRACTORS:
            vectors.append(_mean_and_deviation(source))
        elif name.startswith("boaw_"):
            vectors.append(_bag_of_words(source, codebooks[f"{name}.words"], codebooks[f"{name}.gain"]))
        else:
            vectors.append(source)
    return vectors


def _mean_and_deviation(frames: Array) -> Array:
    values = frames.astype(np.float64)
    sums = _window_sums(np.column_stack([np.ones(len(values)), values, values**2]))
    mean, square = np.hsplit(sums[:, 1:] / sums[:, :1], 2)
    return np.hstack([mean, np.sqrt(np.maximum(square - mean**2, 0))]).astype(np.float32)


def _bag_of_words(frames: Array, words: Array, gain: Array) -> Array:
    scaled = words.astype(np.float64) * gain
    nearest = ((frames * gain) @ scaled.T - (scaled**2).sum(1) / 2).argmax(1)
    return np.log10(1 + _window_sums(nearest[:, None] == np.arange(len(words)))).astype(np.float32)


def _window_sums(frames: Array) -> Array:
    totals = frames.reshape(-1, FRAMES_PER_STEP, frames.shape[1]).sum(1).cumsum(0)
    return totals - np.concatenate([np.zeros((WINDOW_STEPS, frames.shape[1])), totals])[: len(totals)]
