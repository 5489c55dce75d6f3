"""Runs a project's own Python tests."""
