"""The papers' models, as the monitor runs them."""
