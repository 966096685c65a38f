"""A bundle's speech encoder on a device."""

from ..backends.devices import bundle_graph
from ..bundle.format import Bundle
from ..bundle.settings import model_settings
from .streaming import SpeechEncoder, Version1Encoder


def load_encoder(bundle: Bundle, device: str) -> SpeechEncoder | None:
    """None if the bundle has no encoder."""
    shape, old = model_settings(bundle).encoder, bundle.manifest.format == 1
    if shape is None:
        return None
    if device == "cpu":
        return (Version1Encoder if old else SpeechEncoder)(shape, bundle_graph(bundle, "encoder"))
    from .network import Encoder

    stored = bundle.arrays("encoder.safetensors") if old else None
    weights = stored and {name: array for name, array in stored.items() if not name.startswith("voice_")}
    return SpeechEncoder(shape, bundle_graph(bundle, "encoder", device, Encoder(shape), weights))
