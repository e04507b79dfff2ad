"""Uploads that arrive in parts, and resume."""
