"""The `creepage` command, and the one place that wires the rest together."""

import gc

# At the usual 700, a fifth of the time to start, or to make a long list, goes on collecting.
gc.set_threshold(10_000)
