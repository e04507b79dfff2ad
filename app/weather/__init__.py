"""Hourly weather by station. Everything else works without it."""
