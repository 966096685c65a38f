"""A network in torch, for CUDA."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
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
        """The network's outputs."""
        return self.passes([inputs])[0]

    def passes(self, inputs: Iterable[Sequence[Any]]) -> list[Sequence[Any]]:
        """The outputs of several passes. Fetching the first of each, all at once, is the only wait."""
        # cuDNN would round to TF32, differently for each size of batch.
        with _reported(), torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            results = [self._network(*map(self._on_device, own)) for own in inputs]
            outputs = [(result,) if isinstance(result, torch.Tensor) else result for result in results]
            fetched = torch.cat([own[0].flatten() for own in outputs]).cpu()
            firsts = fetched.split([own[0].numel() for own in outputs])
            return [
                (first.numpy().reshape(own[0].shape), *own[1:])
                for first, own in zip(firsts, outputs, strict=True)
            ]

    def join(self, states: Sequence[Any]) -> torch.Tensor:
        """States as one, along their first axis."""
        with _reported():
            return torch.cat([self._on_device(state) for state in states])

    def _on_device(self, values: Any) -> torch.Tensor:
        if isinstance(values, torch.Tensor):
            return values
        tensor = torch.as_tensor(values)
        # A copy from ordinary memory may wait for the work that is queued.
        if self._device.startswith("cuda") and values.size:
            tensor = tensor.pin_memory()
        return tensor.to(self._device, non_blocking=True)


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise DeviceError(f"CUDA failed ({cause}): free the GPU, or use --device cpu") from error
