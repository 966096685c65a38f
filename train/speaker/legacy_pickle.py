"""A `pickle_module` for `torch.load` that builds only tensors.

torch refuses `weights_only` for files from before its version 1.6, such as Resemblyzer's.
"""

import pickle
from typing import IO, Any

_ALLOWED = {("collections", "OrderedDict"), ("torch._utils", "_rebuild_tensor_v2")}


class Unpickler(pickle.Unpickler):
    """torch's subclass adds its storage types."""

    def find_class(self, module: str, name: str) -> Any:
        """Raises UnpicklingError for anything else."""
        if (module, name) not in _ALLOWED:
            raise pickle.UnpicklingError(f"{module}.{name} is not part of a tensor")
        return super().find_class(module, name)


def load(file: IO[bytes], **options: Any) -> Any:
    """As `pickle.load`."""
    return Unpickler(file, **options).load()
