"""What a command does as a process: signals and a slow start."""
