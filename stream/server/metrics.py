"""What /metrics reports. Nothing here names a session."""

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    disable_created_metrics,
    generate_latest,
)

_LATENCIES_S = (0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.2, 0.5, 1, 2)


class Metrics:
    """One server's figures."""

    def __init__(self) -> None:
        disable_created_metrics()
        self._registry = CollectorRegistry()
        own: dict = {"namespace": "tonegraph", "registry": self._registry}
        self.sessions = Gauge("sessions", "Open sessions, uploads included", **own)
        self.capacity = Gauge("session_capacity", "Live sessions that would be admitted", **own)
        self.lag = Gauge("lag_seconds", "How long the slowest worker lately takes for a round", **own)
        self.started = Counter("sessions_started", "Sessions admitted", **own)
        self.refused = Counter("sessions_refused", "Sessions refused because the server was full", **own)
        self.audio = Counter("audio_seconds", "Live audio analysed", **own)
        self.dropped = Counter("dropped_audio_seconds", "Live audio lost on the way, or discarded", **own)
        self.latency = Histogram(
            "latency_seconds", "From a hop's last frame to its events", buckets=_LATENCIES_S, **own
        )

    def text(self) -> bytes:
        """In Prometheus's text format."""
        return generate_latest(self._registry)
