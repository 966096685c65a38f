"""A network and its optimiser between epochs, as plain arrays, so that training resumes where it stopped."""

from pathlib import Path

import numpy as np
import torch

from ..data.cache import load_arrays, save_arrays


class Checkpoint:
    """With no `path`, nothing is stored."""

    def __init__(self, path: Path | None, network: torch.nn.Module, optimiser: torch.optim.Optimizer) -> None:
        self._path, self._network, self._optimiser = path, network, optimiser

    def save(self, epochs: int) -> None:
        """Record the state after this many epochs."""
        if self._path is None:
            return
        tensors = {f"network/{name}": value for name, value in self._network.state_dict().items()}
        for index, state in self._optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{index}/{name}": value for name, value in state.items()}
        arrays = {name: value.detach().cpu().numpy() for name, value in tensors.items()}
        save_arrays(self._path, arrays | {"epochs": np.array([epochs])})

    def restore(self) -> int:
        """Load the last state, and return how many epochs it had finished."""
        arrays = load_arrays(self._path) if self._path else None
        if arrays is None:
            return 0
        network, optimiser = {}, self._optimiser.state_dict()
        for key, array in arrays.items():
            match key.split("/"):
                case ["network", name]:
                    network[name] = torch.tensor(array)
                case ["optimiser", index, name]:
                    optimiser["state"].setdefault(int(index), {})[name] = torch.tensor(array)
        self._network.load_state_dict(network)
        self._optimiser.load_state_dict(optimiser)
        return int(arrays["epochs"][0])
