"""People, API tokens and what each role may do."""
