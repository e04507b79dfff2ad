"""How polluted each zone is, by pilot strings, dust gauges and swabs."""
