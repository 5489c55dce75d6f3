"""What each language supplies: launch, render, mutate, run."""
