"""Python support."""
