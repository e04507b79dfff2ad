"""The planner itself: a `Problem` in, a `Schedule` out, with no database and no clock.

The same problem always gives the same schedule, so a backtest can replay it.
"""
