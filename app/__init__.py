"""The web application, by domain."""
