"""What every network's training shares, and the export of what it learned."""
