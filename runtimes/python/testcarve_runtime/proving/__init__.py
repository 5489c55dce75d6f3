"""Runs the project's own tests against broken code, inside the sandbox."""
