"""The forecast's rules run forward over years, for many strings at once, with no database.

A day here is counted from the budget's first, so the past is negative and never is infinite.
"""
