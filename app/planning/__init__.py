"""Which strings to wash, and when."""
