"""A table as a signal: its block of numbers, its time axis and its channels."""
