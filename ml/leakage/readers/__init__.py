"""One small reader per file format. Each gives a `Source`."""
