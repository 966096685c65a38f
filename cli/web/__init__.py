"""What runs in a browser: `live/` is the dashboard and overlay, and `shared/` also draws the report."""
