"""A simulated utility to look around in."""
