"""Work orders, crews and outages, as JSON."""
