"""Each string's best present estimate, from all its evidence."""
