"""How severe a site is, what creepage it needs, and which remedy pays."""
