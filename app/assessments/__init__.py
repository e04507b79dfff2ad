"""Verdicts on recordings, and how far each is trusted."""
