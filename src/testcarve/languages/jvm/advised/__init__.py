"""Tries a model's answers in Java and Kotlin."""
