"""Runs beside the project's own tests, and learns what each one depends on."""
