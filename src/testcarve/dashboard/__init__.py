"""The page that shows the suite's health, and the server for it."""
