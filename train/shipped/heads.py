"""What the shipped models fit on their encoders. benchmarks/choose_heads.py chose these settings."""

from dataclasses import replace

from ...models.bundle.settings import FilterSettings, ModelSettings, NetworkShape
from ..fusion.fit import FitConfig
from . import encoders
from .corpora import LABELS

_CALM, _NETWORK = LABELS.index("neutral"), NetworkShape(width=32)

DEFAULT = FitConfig(
    ModelSettings(encoder=encoders.DEFAULT, network=_NETWORK, filter=FilterSettings(_CALM)),
    epochs=4,
    trees=48,
    max_leaves=160,
    ridge=0.5,
    offset_weight=1.0,
    kind_weights={"assumed": 0.5, "burst": 1.0},
)
FAST = replace(
    DEFAULT, model=ModelSettings(encoder=encoders.FAST, network=_NETWORK, filter=FilterSettings(_CALM))
)
