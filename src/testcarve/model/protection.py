"""What is known of how well the tests protect each function."""

from typing import Literal, TypeAlias

from msgspec import Struct

Verdict: TypeAlias = Literal["protected", "uncertain", "unreached", "unknown"]
Level: TypeAlias = Literal["low", "medium", "high"]


class FunctionVerdict(Struct, frozen=True):
    symbol: str  # `path::Dotted.name`
    line: int
    verdict: Verdict
    label: str  # as it is shown, such as "Protected by 2 tests"


class Gap(Struct, frozen=True):
    """A function that real runs use and no test protects."""

    symbol: str
    line: int
    calls: int
    verdict: Verdict
    risk: Level
    reason: str
    command: str  # closes the gap
