"""ONNX Runtime on one thread."""

import onnxruntime


def open_session(model: bytes) -> onnxruntime.InferenceSession:
    """A session that runs on the calling thread."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # Input lengths vary, and a memory plan would be kept for each.
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
