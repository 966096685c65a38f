"""What a command does as a process: signals, native stderr and a slow start."""
