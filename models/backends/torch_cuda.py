"""A bundle's networks in torch, for CUDA."""

import torch

from ...core.arrays import Array
from ..bundle.format import Bundle, damaged
from ..bundle.settings import model_settings
from ..encoder.network import Encoder
from ..fusion.gnn import EmotionNetwork
from ..fusion.model import summary_layout
from .batching import Batcher, Call
from .devices import Step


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


def torch_step(bundle: Bundle, name: str, device: str) -> Step:
    """The network's `step` on a torch device, on arrays. Streams that call it at once share a batch."""
    network = load_network(bundle, name).to(device)

    @torch.inference_mode()
    def run_all(calls: list[Call]) -> list[list[Array]]:
        inputs = [[torch.tensor(array, device=device) for array in call] for call in calls]
        return [[output.cpu().numpy() for output in outputs] for outputs in network.step_many(inputs)]

    return Batcher(run_all)
