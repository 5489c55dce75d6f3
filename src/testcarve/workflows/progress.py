"""How a workflow reports progress."""

from collections.abc import Callable
from typing import TypeAlias

# The stage, how much of it is done, and of how much (0 if unknown). To cancel the workflow, raise from it.
Progress: TypeAlias = Callable[[str, int, int], None]


def silent(stage: str, done: int, total: int) -> None:
    """Reports nothing."""
