"""Results that a person should look at, and what the person decides."""
