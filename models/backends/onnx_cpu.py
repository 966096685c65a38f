"""A network in ONNX Runtime, on the calling thread."""

from collections.abc import Iterable, Sequence

import numpy as np
import onnxruntime

from ...core.arrays import Array


class OnnxGraph:
    """A `Graph` on the CPU."""

    # More at once gains nothing, as the activations then leave the cache.
    batch_hops = 32

    def __init__(self, model: bytes) -> None:
        # For a program that imported ONNX Runtime before us, and for Windows' tracing, which ignores the
        # variable.
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        # Input lengths vary, and a memory plan would be kept for each.
        options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._inputs = [node.name for node in self._session.get_inputs()]
        self._outputs = [node.name for node in self._session.get_outputs()]

    def __call__(self, *inputs: Array) -> Sequence[Array]:
        """The network's outputs."""
        return self._session.run(self._outputs, dict(zip(self._inputs, inputs, strict=True)))

    def passes(self, inputs: Iterable[Sequence[Array]]) -> list[Sequence[Array]]:
        """The outputs of several passes."""
        return [self(*own) for own in inputs]

    def join(self, states: Sequence[Array]) -> Array:
        """States as one, along their first axis."""
        return states[0] if len(states) == 1 else np.concatenate(states)
