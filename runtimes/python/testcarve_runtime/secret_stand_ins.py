"""Draws a stand-in of the same length and character classes as a secret."""

from __future__ import annotations

import hashlib

from .secret_forms import utf8
from .secret_rules import PATTERNS

_DIGITS = "0123456789"
_LOWER = "abcdefghijklmnopqrstuvwxyz"
_MARKS = "!#$%&()*+,-./:;<=>?@[]^_`{|}~"  # No quote or backslash: escaping would change the length.
_CONTROLS = "".join(chr(code) for code in range(32) if chr(code) not in "\b\t\n\f\r")
_HIGH_BYTES = "".join(map(chr, range(128, 256)))


def kept_prefix(secret: str) -> int:
    """The length of a known prefix, such as `ghp_`."""
    match = PATTERNS["prefix"].match(secret)
    return match.end() if match and match.end() < len(secret) else 0


def draw_text(salt: bytes, secret: str, attempt: int) -> str:
    # Secrets that differ only in case draw the same noise, so their stand-ins differ only in case too.
    noise = _noise(salt, utf8(secret.lower()), attempt, len(secret))
    kept = set(range(kept_prefix(secret)))
    for match in PATTERNS["kept"].finditer(secret):
        kept.update(range(*match.span()))
    if not any(char.isalnum() for index, char in enumerate(secret) if index not in kept):
        return "".join(_pick(_loose_class(char), byte) for char, byte in zip(secret, noise, strict=True))
    in_hex = {index for match in PATTERNS["hex"].finditer(secret) for index in range(*match.span())}
    drawn = []
    for index, char in enumerate(secret):
        alphabet = char if index in kept else _class(char, index in in_hex)
        if index == 0 and char.isascii():
            # Base64 mixes these four bits with the byte before, where no replacement can reach them.
            alphabet = "".join(other for other in alphabet if ord(other) >> 4 == ord(char) >> 4)
        if char in "123456789" and index not in kept and not secret[max(index - 1, 0) : index].isalnum():
            alphabet = alphabet.lstrip("0")
        # Every character changes, so a stand-in cannot be one of the near misses that a run tries next.
        drawn.append(_pick(alphabet.replace(char, "") or char, noise[index]))
    return "".join(drawn)


def draw_binary(salt: bytes, secret: str, attempt: int) -> str:
    """For bytes that are no text, given and returned as Latin-1."""
    noise = _noise(salt, secret.encode("latin-1"), attempt, len(secret))
    return "".join(
        _pick(_loose_class(char) if char.isascii() else _HIGH_BYTES, byte)
        for char, byte in zip(secret, noise, strict=True)
    )


def _noise(salt: bytes, secret: bytes, attempt: int, length: int) -> bytes:
    return hashlib.shake_256(b"%d:%d:%b%b" % (attempt, len(salt), salt, secret)).digest(length)


def _pick(alphabet: str, byte: int) -> str:
    return alphabet[byte % len(alphabet)]


def _class(char: str, in_hex: bool) -> str:
    if not char.isalnum():
        return char
    if not char.isascii():
        return _neighbours(char)
    if char.isdigit():
        return _DIGITS
    letters = _LOWER[:6] if in_hex else _LOWER
    return letters if char.islower() else letters.upper()


def _loose_class(char: str) -> str:
    """For secrets that would show through if only their letters and digits changed."""
    if not char.isascii():
        return _neighbours(char)
    return _MARKS if char in _MARKS else _CONTROLS if char in _CONTROLS else _class(char, False)


def _neighbours(char: str) -> str:
    """Like characters from the same aligned block of 64, which share its length in every encoding."""
    first, traits = ord(char) & ~63, _traits(char)
    return "".join(other for other in map(chr, range(first, first + 64)) if _traits(other) == traits)


def _traits(char: str) -> tuple[int, ...]:
    cased = len(utf8(char.upper())), len(utf8(char.lower()))
    return char.isalpha(), char.isdecimal(), char.isupper(), char.islower(), char.isspace(), char.isprintable(), *cased
