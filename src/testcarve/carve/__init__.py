"""The carve stage: recorded calls become scenarios."""
