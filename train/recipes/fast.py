"""The shipped `fast` model: as `default`, on a small encoder that is distilled from the shipped default's."""

from ...models.bundle.format import Bundle
from ..shipped import encoders, heads
from .default import Default


class Fast(Default):
    """Rebuild `default` first."""

    name = "fast"
    Settings = encoders.FastSettings
    shape, config = encoders.FAST, heads.FAST

    def teacher(self) -> bytes:
        """The graph that its encoder learns from."""
        return Bundle.load("default").files["encoder.onnx"]


RECIPE = Fast
