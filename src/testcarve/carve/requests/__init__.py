"""Turns the requests that a service answered into scenarios."""
