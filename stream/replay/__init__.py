"""Recordings, pipes, logs and folders of them, as sources of events."""
