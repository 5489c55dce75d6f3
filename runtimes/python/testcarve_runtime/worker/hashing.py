"""Hashing a password is slow on purpose, and a request is replayed thousands of times.

Stored hashes are salted and never expected, and the final run of the tests hashes for real.
"""

from __future__ import annotations

import hashlib
from contextlib import suppress
from importlib import import_module
from typing import Any


def cheapen() -> None:
    library: Any = hashlib
    pbkdf2 = hashlib.pbkdf2_hmac

    def pbkdf2_hmac(hash_name: str, password: bytes, salt: bytes, iterations: int, dklen: int | None = None) -> bytes:
        return pbkdf2(hash_name, password, salt, 1, dklen)

    def scrypt(password: bytes, *, salt: bytes, dklen: int = 64, **cost: int) -> bytes:
        return pbkdf2("sha256", password, salt, 1, dklen)

    library.pbkdf2_hmac, library.scrypt = pbkdf2_hmac, scrypt
    with suppress(ImportError):
        bcrypt: Any = import_module("bcrypt")
        gensalt = bcrypt.gensalt
        bcrypt.gensalt = lambda rounds=4, prefix=b"2b": gensalt(4, prefix)
