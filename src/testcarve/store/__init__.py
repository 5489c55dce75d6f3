"""What testcarve keeps under .testcarve/."""
