"""Finds the tests that a change can reach. It knows no language."""
