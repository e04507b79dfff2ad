"""ESDD measured by hand, and the recordings that each swab speaks for."""
