"""Calls that no recorder saw: from the stops of a debugger, and from signatures."""
