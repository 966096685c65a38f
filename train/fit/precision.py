"""Where training runs, and in bfloat16 where the hardware has it, which is several times as fast."""

import torch


def training_device(device: str) -> torch.device:
    """`auto` is a GPU if there is one."""
    return torch.device(
        "cuda" if device == "cuda" or (device == "auto" and torch.cuda.is_available()) else "cpu"
    )


def fast_precision(device: torch.device) -> torch.autocast:
    """A context for forward passes. On hardware without bfloat16 it changes nothing."""
    if device.type == "cuda":
        return torch.autocast("cuda", torch.bfloat16, torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.autocast("cpu", torch.bfloat16, bool(torch.cpu.get_capabilities().get("avx512_bf16")))
