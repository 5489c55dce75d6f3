"""`python -m testcarve`."""

from testcarve.cli import main

main()
