"""Telling other systems and people: webhooks and e-mail, from an outbox."""
