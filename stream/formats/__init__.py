"""Events to and from files."""
