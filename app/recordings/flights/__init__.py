"""A crew's batch of files, from the SD card to confirmed recordings."""
