"""Looking after a site: health, metrics, backup, verification and retention."""
