"""The schedule and plans, as pages."""
