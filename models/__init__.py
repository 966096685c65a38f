"""The speech gate, the models and their bundle format."""

import os

# ONNX Runtime and the model hub's client report their use to their makers, unless these are set when they
# are imported. Only this package and those above it import them, in whichever process.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
