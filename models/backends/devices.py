"""Where a bundle's networks run: ONNX Runtime on the CPU, or torch on CUDA."""

from ...core.errors import TonegraphError
from ...core.extras import require_extra
from ..bundle.format import Bundle, damaged
from .calls import Network
from .onnx_cpu import open_session

DEVICES = ("auto", "cpu", "cuda")


def resolve_device(device: str) -> str:
    """The device for the streaming networks.

    `auto` is the CPU: they are too small to repay loading torch and CUDA, and the gate and graph kernels,
    which take a third of the time, run on the CPU anyway.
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


def open_step(bundle: Bundle, network: str, device: str) -> Network:
    """The bundle's `encoder` or `gnn` on a resolved device."""
    if device != "cpu":
        from .torch_cuda import torch_step

        return torch_step(bundle, network, device)
    try:
        return onnx_step(bundle.files[f"{network}.onnx"])
    # ONNX Runtime's errors share no base class.
    except Exception as error:
        raise damaged(bundle.manifest.name, f"cannot load {network}.onnx") from error


def onnx_step(model: bytes) -> Network:
    """An exported `step` that has no stream axis."""
    session = open_session(model)
    inputs = [node.name for node in session.get_inputs()]
    outputs = [node.name for node in session.get_outputs()]
    return lambda calls: [session.run(outputs, dict(zip(inputs, call, strict=True))) for call in calls]
