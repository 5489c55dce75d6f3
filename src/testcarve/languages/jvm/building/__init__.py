"""Asks Maven or Gradle for the compiled project and its class path."""
