"""Uploaded originals, the recordings in them, and their measurements."""
