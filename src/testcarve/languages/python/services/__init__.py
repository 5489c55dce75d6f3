"""Request tests for Django, Flask, FastAPI and plain WSGI or ASGI applications."""
