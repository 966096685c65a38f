"""The server: one process for the network, and worker processes for the analysis. See docs/server.md."""
