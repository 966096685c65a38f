"""Where a bundle's networks run: ONNX Runtime on the CPU, or torch on CUDA."""

import ctypes
import importlib.util
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from ...core.arrays import Array
from ...core.errors import TonegraphError
from ...core.extras import require_extra
from ..bundle.format import Bundle, damaged

if TYPE_CHECKING:
    from torch.nn import Module

DEVICES = ("auto", "cpu", "cuda")
# A core's seconds in the encoder, for each second of audio and byte of weights; what a GPU costs a worker.
_ENCODER_S = 1.7e-10
_CUDA_START_S, _CUDA_BYTES = 8, 3 << 30


class Graph(Protocol):
    """A network's pass on some device."""

    # How many hops of speech are worth taking in one pass.
    batch_hops: int

    def __call__(self, *inputs: Any) -> Sequence[Any]:
        """Inputs are arrays, or state. The first output is an array; the rest stay on the device."""

    def passes(self, inputs: Iterable[Sequence[Any]]) -> list[Sequence[Any]]:
        """The outputs of several passes, for one wait on the device."""

    def join(self, states: Sequence[Any]) -> Any:
        """States as one, along their first axis."""


def resolve_device(device: str) -> str:
    """The device for the streaming networks.

    `auto` is the CPU, which serves a few streams sooner than CUDA starts. But see `device_for_batch`.
    """
    if device not in DEVICES:
        raise TonegraphError(f"there is no device {device!r}: choose from {', '.join(DEVICES)}")
    if device != "cuda":
        return "cpu"
    require_extra("cuda", "--device cuda")
    import torch

    if not torch.cuda.is_available():
        raise TonegraphError("torch finds no CUDA GPU: use --device cpu, or install a CUDA build of torch")
    return "cuda"


def device_for_batch(
    model: Bundle | str | Path | None, durations_s: Iterable[float], workers: int = 1
) -> str:
    """What `auto` means for recordings: "cuda" if it would save more than it takes to start, else itself."""
    if not (all(map(importlib.util.find_spec, ("torch", "onnx"))) and _has_cuda_driver()):
        return "auto"
    bundle = model if isinstance(model, Bundle) else Bundle.load(model)
    cost = _ENCODER_S * len(bundle.files.get("encoder.onnx", b"")) / workers
    if not cost or not any(total * cost > _CUDA_START_S for total in accumulate(durations_s)):
        return "auto"
    import torch

    try:
        return (
            "cuda"
            if torch.cuda.is_available() and torch.cuda.mem_get_info()[0] > workers * _CUDA_BYTES
            else "auto"
        )
    # A GPU that is too full even to ask.
    except RuntimeError:
        return "auto"


def _has_cuda_driver() -> bool:
    """Asking torch would take seconds, and hundreds of megabytes."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def open_graph(
    model: bytes,
    device: str = "cpu",
    network: Module | None = None,
    weights: Mapping[str, Array] | None = None,
) -> Graph:
    """An exported network. Any torch device but "cpu" runs `network`, by default with the file's weights."""
    if device == "cpu":
        from .onnx_cpu import OnnxGraph

        return OnnxGraph(model)
    from .onnx_weights import read_weights
    from .torch_cuda import TorchGraph

    assert network
    return TorchGraph(network, weights or read_weights(model), device)


def bundle_graph(bundle: Bundle, name: str, *arguments: Any) -> Graph:
    """`open_graph` for the bundle's `encoder` or `gnn`."""
    try:
        return open_graph(bundle.files[f"{name}.onnx"], *arguments)
    except Exception as error:
        if is_models_fault(error):
            raise damaged(bundle.manifest.name, f"cannot load {name}.onnx") from error
        raise


def is_models_fault(error: Exception) -> bool:
    """Whether loading or running a model failed through its files, and not a full disk or the GPU."""
    # ONNX Runtime's errors share no base class.
    return isinstance(error, ValueError | LookupError) or "onnxruntime" in type(error).__module__
