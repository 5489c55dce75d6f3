"""Runs a project's suite under Maven or Gradle, and knows how a change spreads."""
