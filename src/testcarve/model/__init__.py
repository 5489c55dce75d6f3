"""Plain data and protocols, in no language. No I/O."""

SCHEMA = 1  # of the JSON that commands and tools give
