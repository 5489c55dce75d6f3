"""Python's side of what a model writes: reading it, vetting it, placing it and trying it."""
