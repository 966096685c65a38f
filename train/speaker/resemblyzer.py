"""Resemblyzer's network, as a starting point and as a teacher."""

import hashlib
from pathlib import Path

import torch
from torch import Tensor, nn

from ...core.errors import TonegraphError
from ...core.mel import MEL_BANDS
from ...models.speaker.network import SpeakerNetwork
from ...models.speaker.shape import EMBEDDING_WIDTH, STATE_SIZE
from . import legacy_pickle
from .batches import Batches

# `resemblyzer/pretrained.pt` in the wheel of Resemblyzer 0.1.4.
RESEMBLYZER_SHA256 = "39373b86598fa3da9fcddee6142382efe09777e8d37dc9c0561f41f0070f134e"


class ClipEmbedder(nn.Module):
    """The network on whole clips. In training, half follow another voice, which it must drop."""

    def __init__(self, network: SpeakerNetwork) -> None:
        super().__init__()
        self.network = network
        self._previous: Tensor | None = None

    def forward(self, mel: Tensor, share: Tensor | None = None) -> Tensor:
        """Embed log-mel (clips, frames, bands). `share` says how much of each clip is not padding."""
        state = mel.new_zeros(len(mel), STATE_SIZE)
        if self.training and self._previous is not None:
            state[::2] = self._previous[1::2]
        # On a GPU, cuDNN's TF32 is quick enough, and keeps the cells exact over many steps.
        with torch.autocast("cuda", enabled=False):
            hops, state = self.network(mel, state)
        self._previous = state.detach().float() if self.training else None
        if share is not None:
            hops = (
                hops
                * (torch.arange(hops.shape[1], device=mel.device) < share[:, None] * hops.shape[1])[..., None]
            )
        totals: Tensor = hops.float().sum(1)
        return totals[:, :-1] / totals[:, -1:]


@torch.no_grad()
def resemblyzer(weights: Path, batches: Batches, device: str) -> tuple[ClipEmbedder, Tensor]:
    """Resemblyzer, projected so that its identities are centred and half whitened; and where it puts each."""
    if hashlib.sha256(weights.read_bytes()).hexdigest() != RESEMBLYZER_SHA256:
        raise TonegraphError(f"{weights} is not pretrained.pt of Resemblyzer 0.1.4")
    stored = torch.load(weights, "cpu", legacy_pickle, weights_only=False)["model_state"]
    stored["lstm.weight_ih_l0"] = nn.functional.pad(stored["lstm.weight_ih_l0"], (0, MEL_BANDS))
    network = SpeakerNetwork(stride=1)
    network.load_state_dict(stored, strict=False)
    network.weigh.weight.zero_()
    # Until the projection is known, the embedding is left as it is.
    project, network.project = network.project, nn.Identity()  # type: ignore[assignment]
    embedder = ClipEmbedder(network).to(device).eval()
    parts = torch.arange(batches.identity_count, device=device).split(256)
    with torch.autocast("cpu", torch.bfloat16):
        voices = torch.cat([embedder(batches.plain(part)) for part in parts]).cpu()
    mean = voices.mean(0)
    variances, axes = torch.linalg.eigh((voices - mean).T.cov())
    project.weight.copy_((axes * (variances + 0.1 * variances.mean()) ** -0.25).T[-EMBEDDING_WIDTH:])
    project.bias.copy_(-project.weight @ mean)
    centres = 3 * nn.functional.normalize(project(voices))
    network.project = project
    return embedder.to(device), centres.to(device)
