"""The commands and the terminal UI."""
