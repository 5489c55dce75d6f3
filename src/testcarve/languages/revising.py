"""What `update` gathers as it revises the tests of JavaScript or of the JVM."""

from typing import NamedTuple

NO_LITERAL = "what it now meets cannot be written as a literal; delete the test and generate it anew"


class Revision(NamedTuple):
    start: int
    end: int
    text: str


class Reviser:
    def __init__(self) -> None:
        self.passing: list[str] = []
        self.skipped: list[str] = []
        self.left_alone: dict[str, str] = {}
        self.values: dict[str, list[tuple[str, str]]] = {}  # by test, each old and new
        self.files: dict[str, tuple[bytes, bytes]] = {}  # before and after
        self.notices: list[str] = []

    def is_to_revise(self, id: str, why: str | None, is_known_bug: bool, is_sealed: bool) -> bool:
        """Any other is noted as what it is. `why` it fails is None if it does not."""
        if is_known_bug:
            self.skipped.append(id)
            self.notices += [f"{id} no longer fails as it did; make it assert what is right"] * bool(why)
        elif why is None:
            self.passing.append(id)
        elif not is_sealed:
            self.left_alone[id] = "it has been edited since it was generated"
        return not is_known_bug and why is not None and is_sealed
