"""What the shipped models fit on their encoders. benchmarks/choose_heads.py chose these settings."""

from dataclasses import replace

from ...models.bundle.settings import FilterSettings, ModelSettings, NetworkShape
from ..fusion.fit import FitConfig
from . import encoders
from .corpora import LABELS

_CALM, _NETWORK = LABELS.index("neutral"), NetworkShape(width=32)

_FILTER = FilterSettings(
    _CALM,
    calm_share=0.6,
    stay=0.84,
    offset_variance=4.0,
    calm_noise=0.5,
    emotion_noise=2.3,
    mild=0.35,
    strong=1.15,
    tails=30.0,
    short_hops=4.5,
    noise_prior=0.1,
    filter_first=0.6,
    filter_later=0.8,
    blend_first=0.55,
    blend_later=0.0,
    evident_odds=1.25,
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
FAST = replace(DEFAULT, model=ModelSettings(encoder=encoders.FAST, network=_NETWORK, filter=_FILTER))
