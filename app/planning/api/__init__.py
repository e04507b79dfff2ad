"""The schedule and plans, as JSON."""
