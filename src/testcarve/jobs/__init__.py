"""Runs a workflow in a process of its own, so that a server goes on answering and can always cancel it."""
