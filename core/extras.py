"""The optional parts of an install, and the one line that says which is missing."""

from importlib.util import find_spec

from .errors import TonegraphError

# The modules that each extra of pyproject.toml brings.
EXTRAS = {
    "train": ("torch", "onnx", "sklearn", "scipy", "matplotlib", "huggingface_hub"),
    "cuda": ("torch", "onnx"),
    "dask": ("distributed",),
    "lsl": ("pylsl",),
    "opensmile": ("opensmile",),
    "parquet": ("pyarrow",),
}


def require_extra(extra: str, purpose: str) -> None:
    """Raise unless the extra is installed. Call it before the work starts: it imports nothing."""
    if not all(map(find_spec, EXTRAS[extra])):
        raise TonegraphError(
            f'{purpose} needs the {extra} extra: in tonegraph\'s folder, run pip install ".[{extra}]"'
        )
