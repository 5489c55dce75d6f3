"""What a language can tell of a text that an editor holds, and that may not be saved."""

from collections.abc import Callable
from typing import NamedTuple


class Definition(NamedTuple):
    """A function's lines, from 1. `named` has its name, and `first` is its first decorator's."""

    first: int
    named: int
    last: int
    digest: str = ""  # as a `Function` has it, where the language can tell at once


class Syntax(NamedTuple):
    decode: Callable[[bytes], str]  # a saved file, as an editor would hold it
    definitions: Callable[[str], dict[str, Definition] | None]  # by name; None if the text does not parse
    is_same_code: Callable[[str, str], bool] = lambda one, other: False  # of two texts of a function with no digest
