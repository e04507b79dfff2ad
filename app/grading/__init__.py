"""Assessments, and the models that make them."""
