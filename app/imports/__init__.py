"""What every import shares: matching columns, the preview, and undoing."""
