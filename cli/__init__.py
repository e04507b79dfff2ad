"""The `creepage` command, and the one place that wires the rest together."""
