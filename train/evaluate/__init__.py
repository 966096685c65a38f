"""Protocols, metrics and their outputs."""
