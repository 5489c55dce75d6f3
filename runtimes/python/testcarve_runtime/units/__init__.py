"""Cuts a module into the units by which a change is followed. It runs nothing, and keeps no literal."""
