"""Corpora: reading, selecting, augmenting and caching their clips."""
