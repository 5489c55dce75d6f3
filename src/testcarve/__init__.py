"""Turn a real run of a program into regression tests."""
