"""Briefs a model on a Node project, and tries what it answers."""
