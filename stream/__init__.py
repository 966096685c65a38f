"""The monitor: audio in, events out. docs/api.md has examples.

Names load on first use, so that a subscriber does not pay for the models.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..core.errors import TonegraphError
    from .events import Alert, Event, Mark, Motif, Status, Update, Utterance
    from .formats.read_log import read_log
    from .formats.table import to_table
    from .formats.writer import open_writer
    from .live.listener import Listener
    from .monitor import Monitor
    from .network.subscriber import Loss, Subscription, subscribe
    from .segments.read import read_segments
    from .segments.segment import Segment
    from .session import Stream

__all__ = [
    "Alert",
    "Event",
    "Listener",
    "Loss",
    "Mark",
    "Monitor",
    "Motif",
    "Segment",
    "Status",
    "Stream",
    "Subscription",
    "TonegraphError",
    "Update",
    "Utterance",
    "open_writer",
    "read_log",
    "read_segments",
    "subscribe",
    "to_table",
]

_MODULES = {
    "Listener": ".live.listener",
    "Loss": ".network.subscriber",
    "Monitor": ".monitor",
    "Segment": ".segments.segment",
    "Stream": ".session",
    "Subscription": ".network.subscriber",
    "TonegraphError": "..core.errors",
    "open_writer": ".formats.writer",
    "read_log": ".formats.read_log",
    "read_segments": ".segments.read",
    "subscribe": ".network.subscriber",
    "to_table": ".formats.table",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES.get(name, ".events"), __name__), name)


def __dir__() -> list[str]:
    return __all__
