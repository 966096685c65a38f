"""Signal processing and graph kernels: no threads, I/O, clock or torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .correlation import correlation_graph
    from .edges import detect_edges, structural_series
    from .graph_signal import signal_measures
    from .measures import MEASURES, communities, graph_measures
    from .motif import moments
    from .visibility import visibility_graph

__all__ = [
    "MEASURES",
    "communities",
    "correlation_graph",
    "detect_edges",
    "graph_measures",
    "moments",
    "signal_measures",
    "structural_series",
    "visibility_graph",
]
_MODULES = ("measures", "visibility", "edges", "correlation", "motif", "graph_signal")


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line can load `core.errors` without NumPy and Numba."""
    for module in _MODULES if name in __all__ else ():
        if (export := getattr(import_module(f".{module}", __name__), name, None)) is not None:
            return export
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
