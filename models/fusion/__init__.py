"""The forest, the graph-fusion GNN, and how their scores become a verdict."""
