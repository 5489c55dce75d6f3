"""A list or a table that contains itself is built without itself, and then closed by assignments."""

from typing import TypeVar

from msgspec.structs import replace

from testcarve.model.values import Access, Items, Same, Table, Value

Path = tuple[Access, ...]
V = TypeVar("V", bound=Value)


def without_loops(value: V, label: int) -> tuple[V, list[Path]]:
    """With nothing in each place that refers to the label, and the way to each of those."""
    found: list[Path] = []

    def opened(part: Value, path: Path) -> Value:
        if part == Same(label):
            found.append(path)
            return None
        if isinstance(part, Items) and part.kind == "list":
            return replace(
                part, items=tuple(opened(v, (*path, Access("index", at))) for at, v in enumerate(part.items))
            )
        if isinstance(part, Table):
            return replace(part, entries=tuple((k, opened(v, (*path, Access("index", k)))) for k, v in part.entries))
        return part

    return opened(value, ()), found  # type: ignore[return-value]
