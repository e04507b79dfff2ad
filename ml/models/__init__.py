"""Models that turn a measurement into an ESDD: their training, scores and files."""
