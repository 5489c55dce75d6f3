"""Book a meeting room by the hour."""
