"""Tells contents apart without keeping them."""

from hashlib import blake2b


def content_digest(content: bytes) -> str:
    return blake2b(content, digest_size=10).hexdigest()
