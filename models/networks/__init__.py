"""The torch definitions, imported only to train or to run on CUDA."""
