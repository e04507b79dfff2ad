"""Sensors that push leakage current."""
