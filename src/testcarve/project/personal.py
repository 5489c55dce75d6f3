"""Finds personal data in text, and replaces it with made-up data of the same shape."""

import hashlib
import re
import secrets
import string
from collections.abc import Callable, Iterator
from typing import NamedTuple

# With a fixed salt, anyone could try every phone number until one gave the stand-in.
_SALT = secrets.token_bytes(16)
_RESERVED_DOMAIN = re.compile(r"(?:^|\.)(?:example(?:\.co|\.com)?\.[a-z]+|example|test|invalid|localhost)$")
_CARD_ISSUER = re.compile(r"4(?:\d{12}|\d{15}|\d{18})|(?:5[1-5]|2[2-7]|35|6[0245])\d{14}|3[47]\d{13}|3[068]\d{12}")
_IMAGE_SCALE = re.compile(r"@\dx\.[a-z]+$")


class _Kind(NamedTuple):
    name: str
    pattern: re.Pattern[str]
    is_real: Callable[[str], bool]
    make_up: Callable[[str], str]


def find_personal(text: str) -> list[tuple[str, str]]:
    """Each distinct (kind, value), in order. The kinds are email, phone, card, iban and ssn."""
    return list(dict.fromkeys((kind.name, match[0]) for kind, match in _matches(text)))


def replace_personal(text: str) -> str:
    """Within one process, the same value always gets the same stand-in."""
    pieces: list[str] = []
    done = 0
    for kind, match in _matches(text):
        pieces += text[done : match.start()], kind.make_up(match[0])
        done = match.end()
    return "".join(pieces) + text[done:]


def _matches(text: str) -> Iterator[tuple[_Kind, re.Match[str]]]:
    found = [(kind, match) for kind in _KINDS for match in kind.pattern.finditer(text) if kind.is_real(match[0])]
    done = 0
    for kind, match in sorted(found, key=lambda pair: pair[1].start()):
        if match.start() >= done:
            done = match.end()
            yield kind, match


def _compact(value: str) -> str:
    return "".join(filter(str.isalnum, value))


def _scramble(value: str) -> str:
    """Other letters and digits. Neither case nor punctuation affects the choice."""
    noise = iter(hashlib.shake_256(_SALT + _compact(value).lower().encode()).digest(len(value)))

    def swap(char: str) -> str:
        letters = string.ascii_uppercase if char.isupper() else string.ascii_lowercase
        alphabet = string.digits if char.isdigit() else letters
        return alphabet[next(noise) % len(alphabet)]

    return "".join(swap(char) if char.isalnum() else char for char in value)


def _laid_out_as(value: str, compact: str) -> str:
    chars = iter(compact)
    return "".join(next(chars) if char.isalnum() else char for char in value)


def _is_email(value: str) -> bool:
    user, _, domain = value.lower().partition("@")
    return user != "git" and not _RESERVED_DOMAIN.search(domain) and not _IMAGE_SCALE.search(value)


def _make_email(value: str) -> str:
    user, _, domain = value.partition("@")
    # The domain is part of the noise, so that ada@one and ada@two stay two people.
    return _scramble(value)[: len(user)] + ("@EXAMPLE.COM" if domain.isupper() else "@example.com")


def _make_phone(value: str) -> str:
    digits = _compact(value)
    return _laid_out_as(value, digits[:3] + _scramble(digits)[3:])


def _luhn(digits: str) -> int:
    return sum(sum(divmod(int(digit) * (1 + index % 2), 10)) for index, digit in enumerate(reversed(digits))) % 10


def _is_card(value: str) -> bool:
    return bool(_CARD_ISSUER.fullmatch(_compact(value))) and _luhn(_compact(value)) == 0


def _make_card(value: str) -> str:
    digits = _compact(value)
    body = digits[:4] + _scramble(digits)[4:-1]
    return _laid_out_as(value, body + str(-_luhn(body + "0") % 10))


def _iban_remainder(iban: str) -> int:
    return int("".join(str(int(char, 36)) for char in iban[4:] + iban[:4])) % 97


def _make_iban(value: str) -> str:
    country, account = value[:2], _scramble(_compact(value))[4:]
    return _laid_out_as(value, f"{country}{98 - _iban_remainder(f'{country}00{account}'):02}{account}")


def _make_ssn(value: str) -> str:
    area, group, serial = map(int, _scramble(value).split("-"))
    return f"{area % 665 + 1:03}-{group % 99 + 1:02}-{serial % 9999 + 1:04}"


# The text may be source code, where the `n` of a `\n` belongs to no word.
_START = r"(?:(?<![\w.+\\-])|(?<=\\[nrt]))"
_END = r"(?!\w|[.-]\d)"
_KINDS = (
    _Kind(
        "email",
        re.compile(_START + r"\w[\w.+-]{0,63}@(?:[^\W_][\w-]{0,62}\.){1,8}[A-Za-z]{2,24}(?![\w-]|:\d|\.\w)"),
        _is_email,
        _make_email,
    ),
    _Kind(
        "phone",
        re.compile(_START + r"\+(?!\d+\.\d+(?![\d.]))[1-9](?:[ .-]?\(?[0-9]\)?){7,14}(?<!\))" + _END),
        lambda value: len(_compact(value)) >= 9,
        _make_phone,
    ),
    _Kind(
        "iban",
        re.compile(_START + r"[A-Z]{2}[0-9]{2}(?:[A-Z0-9]{11,30}|(?: [A-Z0-9]{4}){2,7}(?: [A-Z0-9]{1,3})?)" + _END),
        lambda value: len(_compact(value)) >= 15 and _iban_remainder(_compact(value)) == 1,
        _make_iban,
    ),
    _Kind(
        "card",
        re.compile(
            _START + r"(?:[0-9]{13,19}|[0-9]{4}(?:(?:[ -][0-9]{4}){3}|[ -][0-9]{6}[ -][0-9]{4,5}))" + _END,
        ),
        _is_card,
        _make_card,
    ),
    _Kind(
        "ssn",
        re.compile(_START + r"(?!000|666|9)[0-9]{3}-(?!00)[0-9]{2}-(?!0000)[0-9]{4}" + _END),
        bool,
        _make_ssn,
    ),
)
