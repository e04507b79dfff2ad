"""Documents and lists, as downloads."""
