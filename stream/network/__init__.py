"""Events to other programs."""
