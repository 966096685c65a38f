"""The speaker network, shared by every bundle."""
