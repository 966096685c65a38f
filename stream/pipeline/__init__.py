"""Samples to events, in signal order. Synchronous: no threads and no I/O."""
