"""A recording reduced to a small series, and the forms that it is saved in."""
