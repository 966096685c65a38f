"""Where networks run: ONNX Runtime on the CPU, or torch on CUDA."""
