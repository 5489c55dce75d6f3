"""The verify stage: scenarios are replayed in a sandbox."""
