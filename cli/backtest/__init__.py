"""The `backtest` command, and its report."""
