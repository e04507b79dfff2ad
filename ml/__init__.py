"""Signals and models: arrays in, estimates out."""
