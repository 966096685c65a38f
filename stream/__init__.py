"""The monitor: audio in, events out."""
