"""Splits a suite. A test's shard depends on its id alone, so machines with different stores still agree."""

from zlib import crc32


def is_in_shard(test: str, shard: tuple[int, int]) -> bool:
    """testcarve_runtime/suite/session.py decides the same for the tests that it finds."""
    return crc32(test.encode()) % shard[1] == shard[0] - 1
