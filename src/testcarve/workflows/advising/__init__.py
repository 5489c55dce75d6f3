"""Ask a model, and verify what it says. Nothing is written before `accepting.accept`."""
