"""The speech gate."""
