"""How a workflow reports progress."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

# The stage, how much of it is done, and of how much (0 if unknown). To cancel the workflow, raise from it.
Progress: TypeAlias = Callable[[str, int, int], None]


class Listener(NamedTuple):
    """For a workflow that goes on until it is told that it has done enough."""

    progress: Progress
    tell: Callable[[str], None]  # what cannot wait for the end
    wants_to_stop: Callable[[], bool]
    ask: Callable[[Any], Any] | None = None  # the editor, where there is one that can answer


def silent(stage: str, done: int, total: int) -> None:
    """Reports nothing."""
