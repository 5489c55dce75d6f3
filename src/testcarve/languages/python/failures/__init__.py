"""Reads a pasted failure, and finds its frames and inputs in the project."""
