import pickle
from fractions import Fraction

import pytest
import torch

from tonegraph.train.speaker import legacy_pickle


def reloaded(value, path):
    torch.save(value, path, _use_new_zipfile_serialization=False)
    return torch.load(path, "cpu", legacy_pickle, weights_only=False)


def test_tensors_load_and_other_objects_do_not(tmp_path):
    assert reloaded({"w": torch.arange(3.0)}, tmp_path / "a.pt")["w"].tolist() == [0, 1, 2]
    with pytest.raises(pickle.UnpicklingError, match="Fraction"):
        reloaded({"w": Fraction(1, 2)}, tmp_path / "b.pt")
