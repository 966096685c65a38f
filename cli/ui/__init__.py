"""The terminal UI, which sees only events."""
