"""The HTML report: `sessions` condenses events, `page` wraps them with the scripts that draw them."""
