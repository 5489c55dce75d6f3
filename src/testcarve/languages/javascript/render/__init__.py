"""Writes scenarios as JavaScript or TypeScript."""
