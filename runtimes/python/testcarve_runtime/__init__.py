"""What runs inside the project's own interpreter. Standard library only, CPython 3.10 and later."""
