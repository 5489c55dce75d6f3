"""Typed records in the database, by kind and key."""

import zlib
from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

import msgspec

from testcarve.store.database import Database

T = TypeVar("T")
Packed = str | bytes

_WORTH_PACKING = 2048


class Shelf(Generic[T]):
    """A record is JSON: text, or a blob if it is compressed. A new field of its type needs a default."""

    def __init__(self, database: Database, kind: str, record: type[T]) -> None:
        self._database, self._kind = database, kind
        self._decode = msgspec.json.Decoder(record).decode

    def get(self, key: str = "") -> T | None:
        rows = self._database.run("SELECT body FROM shelves WHERE kind = ? AND key = ?", self._kind, key)
        return self._load(rows[0][0]) if rows else None

    def all(self) -> dict[str, T]:
        """In the order of their keys."""
        rows = self._database.run("SELECT key, body FROM shelves WHERE kind = ? ORDER BY key", self._kind)
        return {key: self._load(body) for key, body in rows}

    def names(self) -> list[str]:
        return [key for (key,) in self._database.run("SELECT key FROM shelves WHERE kind = ? ORDER BY key", self._kind)]

    def put(self, records: Mapping[str, T]) -> None:
        self.put_packed({key: self.packed(record) for key, record in records.items()})

    def packed(self, record: T) -> Packed:
        body = msgspec.json.encode(record)
        return zlib.compress(body, zlib.Z_BEST_SPEED) if len(body) > _WORTH_PACKING else body.decode()

    def put_packed(self, bodies: Mapping[str, Packed]) -> None:
        rows = [(self._kind, key, body) for key, body in bodies.items()]
        self._database.run_each("INSERT OR REPLACE INTO shelves VALUES (?, ?, ?)", rows)

    def drop(self, keys: Iterable[str]) -> None:
        self._database.run_each("DELETE FROM shelves WHERE kind = ? AND key = ?", [(self._kind, key) for key in keys])

    def _load(self, body: Packed) -> T:
        try:
            return self._decode(zlib.decompress(body) if isinstance(body, bytes) else body)
        except (msgspec.DecodeError, zlib.error, UnicodeError, TypeError) as error:
            raise self._database.damaged(f"{self._kind}: {error}") from error
