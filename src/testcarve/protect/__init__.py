"""Tells which tests protect each function, and proves it."""
