"""Why lines trip, and how often. `app.assets.flashovers` keeps the records."""
