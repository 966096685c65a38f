"""A network in torch, for CUDA."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch

from ...core.arrays import Array
from ...core.errors import DeviceError


class TorchGraph:
    """A `Graph` on a torch device. Raises ValueError unless `weights` are exactly the network's."""

    # About a gigabyte of activations in the largest shipped encoder.
    batch_hops = 1024

    def __init__(self, network: torch.nn.Module, weights: Mapping[str, Array], device: str) -> None:
        state = network.state_dict()
        if any(name not in weights or weights[name].shape != tensor.shape for name, tensor in state.items()):
            raise ValueError("its weights do not fit its networks")
        network.load_state_dict({name: torch.tensor(weights[name]) for name in state})
        self._device = device
        with _reported():
            self._network = network.to(device).eval()

    def __call__(self, *inputs: Any) -> Sequence[Any]:
        """The network's outputs. Fetching the first is the call's only wait for the device."""
        # cuDNN would round to TF32, differently for each size of batch.
        with _reported(), torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            outputs = self._network(*(torch.as_tensor(x).to(self._device, non_blocking=True) for x in inputs))
            first, *state = (outputs,) if isinstance(outputs, torch.Tensor) else outputs
            return first.cpu().numpy(), *state

    def join(self, states: Sequence[Any]) -> torch.Tensor:
        """States as one, along their first axis."""
        with _reported():
            return torch.cat([torch.as_tensor(state).to(self._device, non_blocking=True) for state in states])


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise DeviceError(f"CUDA failed ({cause}): free the GPU, or use --device cpu") from error
