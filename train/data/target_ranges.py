"""Ratings on any scale, mapped to the -1..1 of events and back."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec

from ...models.bundle.format import Bundle, damaged
from .clip import Clip

Ranges = dict[str, tuple[float, float]]
_KEY = "target_ranges"


def measure_ranges(clips: Sequence[Clip]) -> Ranges:
    """The lowest and highest rating of each target that does not already lie in -1..1."""
    ranges: Ranges = {}
    for clip in clips:
        for name, value in clip.targets.items():
            trace = clip.traces.get(name)
            low, high = (value, value) if trace is None else (float(trace.min()), float(trace.max()))
            known = ranges.get(name, (low, high))
            ranges[name] = (min(low, known[0]), max(high, known[1]))
    return {name: (low, high) for name, (low, high) in ranges.items() if low < -1 or high > 1}


def scale_clip(clip: Clip, ranges: Ranges) -> Clip:
    """The clip with its ratings in -1..1."""

    def scaled(name: str, value: Any) -> Any:
        low, high = ranges.get(name, (-1, 1))
        return (2 * value - low - high) / ((high - low) or 1)

    return replace(
        clip,
        targets={name: scaled(name, value) for name, value in clip.targets.items()},
        traces={name: scaled(name, trace) for name, trace in clip.traces.items()},
    )


def unscale(name: str, value: Any, ranges: Ranges) -> Any:
    """A model's output on the scale of the ratings that it learned from."""
    low, high = ranges.get(name, (-1, 1))
    return (value * (high - low) + low + high) / 2


def with_ranges(bundle: Bundle, ranges: Ranges) -> Bundle:
    """The bundle, noting the scales of its targets."""
    used = {name: list(ranges[name]) for name in bundle.manifest.targets if name in ranges}
    if not used:
        return bundle
    settings = bundle.manifest.settings | {_KEY: used}
    return Bundle(msgspec.structs.replace(bundle.manifest, settings=settings), bundle.files)


def ranges_of(bundle: Bundle) -> Ranges:
    """What `with_ranges` noted."""
    try:
        return msgspec.convert(bundle.manifest.settings.get(_KEY, {}), Ranges)
    except msgspec.ValidationError as error:
        raise damaged(bundle.manifest.name, error) from error
