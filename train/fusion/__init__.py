"""Fitting the forest and the fusion GNN, for the `default`, `fusion` and `forest` recipes."""
