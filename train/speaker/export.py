"""Ship a trained speaker network: `python -m tonegraph.train.speaker.export RUN`, and then calibrate it."""

import shutil
import sys
from pathlib import Path

import torch

from ...core.mel import FRAMES_PER_HOP, MEL_BANDS
from ...models.speaker.model import STATE_SIZE, WEIGHTS
from ...models.speaker.network import SpeakerNetwork
from ..fit.export_graph import export_graph


def export_network(network: SpeakerNetwork) -> bytes:
    """As ONNX, with free numbers of streams and frames."""
    example = torch.zeros(2, 2 * FRAMES_PER_HOP, MEL_BANDS), torch.zeros(2, STATE_SIZE)
    return export_graph(network, example, [{0: "streams", 1: "frames"}, {0: "streams"}])


if __name__ == "__main__":
    run, trained = Path(sys.argv[1]), SpeakerNetwork()
    trained.load_state_dict(torch.load(run / "speaker.pt", weights_only=True))
    WEIGHTS.write_bytes(export_network(trained))
    shutil.copy(run / "training.json", WEIGHTS.parent)
