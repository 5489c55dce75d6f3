"""Runs a Node project's own tests, selects among them, and breaks its functions."""
