"""Gives each test of a module a name that is free, that the runner collects, and that fits on its line."""

import re
from collections.abc import Collection, Iterator
from itertools import count

from testcarve.languages.python.discovery import Form

_CONDITION = re.compile(r"_(?:when|unless|with|without|on|for)_.*")


def free_name(form: Form, wanted: str, subject: str, taken: Collection[str], room: int | None) -> str:
    """`wanted` starts with the `subject`. With `room`, it is cut to that many characters if it can be."""
    for words in _shorter(wanted, subject):
        numbered = (form.around(words + (f"_{number}" if number > 1 else "")) for number in count(1))
        name = next(name for name in numbered if name not in taken)
        if room is None or len(name) <= room:
            break
    return name


def _shorter(wanted: str, subject: str) -> Iterator[str]:
    """Whole parts go, since half a condition would say something else."""
    rest = wanted.removeprefix(subject)
    condition = found[0] if (found := _CONDITION.search(rest)) else ""
    outcome = rest.removesuffix(condition)
    raises = "_raises" if outcome.startswith("_raises_") else ""
    yield wanted
    yield from (subject + ending for ending in (condition and raises + condition, outcome, raises) if ending)
    words = subject.split("_")
    yield from ("_".join(words[start:]) for start, word in enumerate(words) if word[:1].isalpha())
