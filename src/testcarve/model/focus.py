"""What `--through`, `--when` and `--target` ask of a recording."""

from collections.abc import Sequence

import msgspec


class Focus(msgspec.Struct, frozen=True):
    """Which calls to keep. Paths are from the root. The default is a sample of them all."""

    through: tuple[str, int] | None = None
    when: str = ""
    targets: tuple[tuple[str, str], ...] = ()  # a folder or a file, and a dotted name in that or ""

    def concerns(self, files: Sequence[str]) -> bool:
        places = [*(self.through or ())[:1], *(place for place, _ in self.targets)] or [""]
        return any(f"{path}/".startswith(f"{place}/" if place else "") for place in places for path in files)


EVERYTHING = Focus()
