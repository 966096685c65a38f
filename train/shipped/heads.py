"""What the shipped models fit on their encoders. benchmarks/choose_heads.py chose these settings."""

from dataclasses import replace

from msgspec import structs

from ...models.bundle.settings import FilterSettings, ModelSettings, NetworkShape
from ..fusion.fit import FitConfig
from . import encoders
from .corpora import LABELS

_CALM, _NETWORK = LABELS.index("neutral"), NetworkShape(width=32)

_FILTER = FilterSettings(
    _CALM,
    calm_share=0.6,
    stay=0.6,
    offset_variance=4.0,
    calm_noise=0.5,
    emotion_noise=2.3,
    mild=0.35,
    strong=1.15,
    tails=30.0,
    short_hops=3.0,
    noise_prior=0.1,
    filter_first=0.6,
    filter_later=1.0,
    blend_first=0.55,
)

DEFAULT = FitConfig(
    ModelSettings(encoder=encoders.DEFAULT, network=_NETWORK, filter=_FILTER, uncertain_below=0.4),
    epochs=4,
    trees=48,
    max_leaves=160,
    ridge=0.5,
    offset_weight=1.0,
    kind_weights={"assumed": 0.5, "burst": 1.0},
)
_FAST_FILTER = structs.replace(
    _FILTER,
    offset_variance=2.0,
    calm_noise=0.75,
    emotion_noise=2.7,
    strong=0.7,
    tails=25.0,
    short_hops=1.5,
    calm_first=-0.8,
)
FAST = replace(
    DEFAULT,
    model=ModelSettings(encoder=encoders.FAST, network=_NETWORK, filter=_FAST_FILTER, uncertain_below=0.35),
)
