"""Reads and breaks Python functions, to see which tests protect them."""
