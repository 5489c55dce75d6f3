"""Gives the generated tests that fail their new expected values."""
