"""Languages that have no recorder. A model writes their tests, and their own tools run them."""
