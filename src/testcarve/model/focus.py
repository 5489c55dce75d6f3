"""What `--through`, `--when` and `--target` ask of a recording."""

import msgspec


class Focus(msgspec.Struct, frozen=True):
    """Which calls to keep. Paths are from the root. The default is a sample of them all."""

    through: tuple[str, int] | None = None
    when: str = ""
    targets: tuple[tuple[str, str], ...] = ()  # a folder or a file, and a dotted name in that or ""


EVERYTHING = Focus()
