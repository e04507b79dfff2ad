"""Simulated UV video and leakage current. Every constant here is an assumption."""
