"""Plain data and protocols, in no language. No I/O."""
