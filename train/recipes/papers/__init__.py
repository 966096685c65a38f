"""The two papers' recipes, and those that they compare with."""
