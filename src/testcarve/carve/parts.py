"""What a test can reach in a call's result."""

from collections.abc import Iterator
from typing import TypeGuard

from testcarve.model.catalog import Catalog
from testcarve.model.values import Access, Bytes, Closure, Instance, Items, Table

_SHORTEST_TOKEN = 8


def is_token(value: object) -> TypeGuard[str | Bytes]:
    """Text that is long enough not to turn up twice by chance."""
    return isinstance(value, str | Bytes) and len(value if isinstance(value, str) else value.latin1) >= _SHORTEST_TOKEN


def returned_texts(value: object) -> Iterator[tuple[str | Bytes, tuple[Access, ...]]]:
    parts: list[tuple[object, tuple[Access, ...]]] = [(value, ())]
    if isinstance(value, Items) and value.kind == "tuple":
        parts += [(item, (Access("index", index),)) for index, item in enumerate(value.items)]
    elif isinstance(value, Table):
        parts += [(item, (Access("index", key),)) for key, item in value.entries if isinstance(key, str)]
    elif isinstance(value, Instance):
        parts += [(item, (Access("field", name),)) for name, item in value.fields if name[:1].isalpha()]
    return ((part, path) for part, path in parts if is_token(part))


def public_parts(value: object, catalog: Catalog) -> Iterator[tuple[Instance | Closure, tuple[Access, ...]]]:
    """Nearest first, so that each object is reached by its shortest way."""
    queue: list[tuple[object, tuple[Access, ...]]] = [(value, ())]
    seen: set[int] = set()
    for part, path in queue:
        if isinstance(part, Instance | Closure) and part.id not in seen:
            seen.add(part.id)
            if getattr(part, "name", None) not in catalog.public:
                yield part, path
        if isinstance(part, Instance | Closure):
            queue += [(item, (*path, Access("field", name))) for name, item in part.fields if catalog.is_public(name)]
        elif isinstance(part, Items) and part.kind in ("list", "tuple"):
            queue += [(item, (*path, Access("index", index))) for index, item in enumerate(part.items)]
        elif isinstance(part, Table):
            queue += [(item, (*path, Access("index", key))) for key, item in part.entries if isinstance(key, str | int)]
