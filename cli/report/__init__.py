"""The HTML report: `sessions` condenses events, and `page` wraps them with the scripts that draw them."""
