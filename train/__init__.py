"""Corpus readers, recipes and evaluation."""
