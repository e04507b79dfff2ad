"""One crew's day of work, from issue to sign-off."""
