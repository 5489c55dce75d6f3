"""The other spellings of a secret: escaped, encoded, in another case."""

from __future__ import annotations

import binascii
import json
from collections.abc import Iterator

from .secret_rules import PATTERNS

_UNRESERVED = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-~"
_TO_URL_SAFE = str.maketrans("+/", "-_")
_FROM_URL_SAFE = str.maketrans("-_", "+/")


def utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def encode_base64(data: bytes, url_safe: bool = False) -> str:
    """Base64 without its padding."""
    encoded = binascii.b2a_base64(data, newline=False).decode().rstrip("=")
    return encoded.translate(_TO_URL_SAFE) if url_safe else encoded


def decode_base64(text: str) -> str | None:
    """The text behind either kind of base64, or None unless encoding it again would give the same."""
    standard = text.rstrip("=").translate(_FROM_URL_SAFE)
    try:
        data = binascii.a2b_base64(standard + "==")
        return data.decode() if encode_base64(data) == standard else None
    except ValueError:
        return None


def unescaped(text: str) -> str:
    """Undo percent-encoding or JSON escapes, where the text has them."""
    try:
        if "\\" in text:
            return str(json.loads(f'"{text}"'))
        if "%" in text:
            raw = utf8(text).decode("latin-1")
            return PATTERNS["percent"].sub(lambda match: chr(int(match[1], 16)), raw).encode("latin-1").decode()
    except ValueError:
        pass
    return text


def text_forms(text: str) -> Iterator[str]:
    """Always the same spellings in the same order, so that those of a secret and of its stand-in pair up."""
    yield text.upper()
    yield text.lower()
    yield json.dumps(text)[1:-1]
    yield json.dumps(text)[1:-1].replace("/", "\\/")
    yield json.dumps(text, ensure_ascii=False)[1:-1]
    yield repr(text)[1:-1]
    yield repr(text + '"')[1:-2]
    yield text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace('"', "&quot;")


def byte_forms(data: bytes) -> Iterator[str]:
    """As `text_forms`, for the encodings that work on bytes."""
    yield data.decode("latin-1")
    yield repr(data)[2:-1]
    quoted = "".join([chr(byte) if byte in _UNRESERVED else f"%{byte:02X}" for byte in data])
    yield quoted
    yield quoted.replace("%2F", "/")
    yield quoted.replace("%20", "+")
    yield data.hex()
    yield data.hex().upper()
    # Inside longer data, base64 spells a value in one of three ways. The characters at its edges also carry bits of
    # the neighbours, so they are left off; the last one counts when nothing follows.
    for shift, first in enumerate((0, 2, 3)):
        encoded = encode_base64(bytes(shift) + data)
        for form in (encoded[first:], encoded[first : (shift + len(data)) * 4 // 3]):
            yield form
            yield form.translate(_TO_URL_SAFE)
