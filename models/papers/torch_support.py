"""What the papers' torch networks share: a device, and weights as plain arrays."""

import torch

from ...core.errors import TonegraphError
from ..backends.devices import resolve_device
from ..bundle.format import Bundle, pack
from .load import stored_arrays

WEIGHTS = "network.safetensors"


def torch_device(choice: str) -> torch.device:
    """CUDA where there is one, unless `choice` is cpu."""
    return torch.device("cuda" if choice == "auto" and torch.cuda.is_available() else resolve_device(choice))


def pack_weights(network: torch.nn.Module) -> dict[str, bytes]:
    """The network's file for a bundle."""
    if not all(value.isfinite().all() for value in network.state_dict().values()):
        raise TonegraphError("training diverged: lower it with --set learning_rate=VALUE")
    return {WEIGHTS: pack({name: value.cpu().numpy() for name, value in network.state_dict().items()})}


def load_weights(network: torch.nn.Module, bundle: Bundle, device: torch.device) -> None:
    """Give the network the bundle's weights, and ready it to predict on `device`."""
    shapes = {name: tuple(value.shape) for name, value in network.state_dict().items()}
    arrays = stored_arrays(bundle, WEIGHTS, shapes)
    network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    network.to(device).eval()
