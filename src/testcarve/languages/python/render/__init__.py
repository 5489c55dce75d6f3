"""Writes scenarios as Python tests."""
