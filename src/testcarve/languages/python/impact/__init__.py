"""How a change spreads through Python code."""
