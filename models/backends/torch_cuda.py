"""A bundle's networks in torch, for CUDA."""

import torch

from ..bundle.format import Bundle, damaged
from ..bundle.settings import model_settings
from ..encoder.network import Encoder
from ..fusion.gnn import EmotionNetwork
from ..fusion.model import summary_layout
from .calls import Network, Values


def load_network(bundle: Bundle, name: str) -> Encoder | EmotionNetwork:
    """The bundle's `encoder` or `gnn`, with exactly the weights that it stores."""
    settings, manifest = model_settings(bundle), bundle.manifest
    network: Encoder | EmotionNetwork
    if name == "encoder" and settings.encoder:
        network = Encoder(settings.encoder)
    elif name == "gnn" and settings.network:
        layout = summary_layout(settings, bundle.arrays("features.safetensors"))
        network = EmotionNetwork(settings.network, layout, len(manifest.labels), len(manifest.targets))
    else:
        raise damaged(manifest.name, f"it has no {name}")
    try:
        network.load_state_dict({k: torch.tensor(v) for k, v in bundle.arrays(f"{name}.safetensors").items()})
    except RuntimeError as error:
        raise damaged(manifest.name, f"the weights do not fit its {name}") from error
    return network.eval()


def torch_step(bundle: Bundle, name: str, device: str) -> Network:
    """The network's `step` on a torch device. Its two results come back as arrays, and its state stays."""
    network = load_network(bundle, name).to(device)

    @torch.inference_mode()
    def run(calls: list[Values]) -> list[Values]:
        outputs = network.step_many([[torch.as_tensor(x, device=device) for x in call] for call in calls])
        return [(first.cpu().numpy(), second.cpu().numpy(), *state) for first, second, *state in outputs]

    return run
