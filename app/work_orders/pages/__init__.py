"""Work orders, crews and outages, as pages."""
