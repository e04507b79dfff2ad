"""The real forecast and planner against calendar washing, on a simulated network."""
