"""The pages that `serve` and `--web` offer."""

from pathlib import Path

from .inline import inline

_LIVE = Path(__file__).parent / "live"


def render() -> dict[str, bytes]:
    """Each page by its URL's path."""
    return {
        # The microphone's AudioWorklet is loaded from a blob.
        "/": inline(_LIVE / "dashboard.html", scripts="blob:", policy="connect-src 'self'"),
        "/overlay": inline(_LIVE / "overlay.html", policy="connect-src 'self'"),
    }
