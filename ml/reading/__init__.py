"""The way in for any file: what it holds, and what a user must say about it."""
