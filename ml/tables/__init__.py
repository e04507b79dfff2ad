"""One parser for every table, whether it holds a signal or records to import."""
