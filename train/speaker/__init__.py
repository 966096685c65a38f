"""Training the speaker network, and calibrating its scores."""
