"""Who is speaking, and what a stream remembers of each person."""
