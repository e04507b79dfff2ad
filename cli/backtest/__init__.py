"""The `backtest` command: the real forecast and planner against calendar washing, simulated."""
