"""The speech gate, the models and their bundle format."""
