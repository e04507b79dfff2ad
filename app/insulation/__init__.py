"""Whether strings have the creepage that their sites need, and which remedy pays."""
