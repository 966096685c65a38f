"""Pentari et al.: a forest on graph measures and motifs."""
