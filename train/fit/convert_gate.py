"""Silero's weights as the speech gate's file: `python -m tonegraph.train.fit.convert_gate`.

It reads the `silero-vad` package, which nothing else needs.
"""

import importlib.metadata

import safetensors.torch
import torch
from torch import Tensor
from torch.nn import functional as F

from ...core.conditioning import GATE_BINS, GATE_FRAMES
from ...models.vad.gate import WEIGHTS
from ...models.vad.network import VoiceActivityNetwork
from ...models.vad.shape import WIDTH
from .export_graph import export_graph


def converted() -> VoiceActivityNetwork:
    """Our network, with Silero's weights."""
    file = importlib.metadata.distribution("silero-vad").locate_file(
        "silero_vad/data/silero_vad_16k.safetensors"
    )
    theirs = safetensors.torch.load_file(str(file))
    state = {}
    layers = ("first", GATE_FRAMES, 1), ("second", GATE_FRAMES, 2), ("third", 2, 2), ("fourth", 1, 1)
    for number, (name, frames, stride) in enumerate(layers, 1):
        kernel, bias = theirs[f"conv{number}.weight"], theirs[f"conv{number}.bias"]
        state[f"{name}.weight"] = _as_matrix(kernel, frames, stride)
        state[f"{name}.bias"] = bias.repeat(frames // stride)
    early, late = state.pop("first.weight").chunk(2)
    state["early.weight"], state["late.weight"] = early[:, :-GATE_BINS], late[:, GATE_BINS:]
    state["early.bias"], state["late.bias"] = state.pop("first.bias").chunk(2)
    for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh"):
        state[f"memory.{name}_l0"] = theirs[f"lstm_cell.{name}"]
    state["decide.weight"], state["decide.bias"] = (
        theirs["final_conv.weight"][..., 0],
        theirs["final_conv.bias"],
    )
    network = VoiceActivityNetwork()
    network.load_state_dict(state)
    return network


def _as_matrix(kernel: Tensor, frames: int, stride: int) -> Tensor:
    """A padded convolution of so many frames, between rows that hold one frame after another."""
    impulses = torch.eye(frames * kernel.shape[1]).unflatten(1, (frames, -1)).transpose(1, 2)
    return F.conv1d(impulses, kernel, stride=stride, padding=1).transpose(1, 2).flatten(1).T


if __name__ == "__main__":
    example = torch.zeros(2, 3, GATE_FRAMES * GATE_BINS), torch.zeros(2, 2, WIDTH)
    axes = [{0: "streams", 1: "chunks"}, {0: "streams"}]
    WEIGHTS.write_bytes(export_graph(converted(), example, axes, half=False))
