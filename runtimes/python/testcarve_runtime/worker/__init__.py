"""Replays scenarios and tries faults, in the sandbox."""
