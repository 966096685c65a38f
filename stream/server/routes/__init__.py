"""One module for each path under /v1."""
