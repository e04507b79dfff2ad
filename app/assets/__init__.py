"""The register of lines, circuits, towers and strings, and their washes."""
