import re

import pytest

from testcarve.project.personal import find_personal, replace_personal

SAMPLES = [
    ("phone", "+44 20 7946 0958"),
    ("phone", "+1 (202) 555-0143"),
    ("card", "4111 1111 1111 1111"),
    ("card", "378282246310005"),
    ("iban", "GB82 WEST 1234 5698 7654 32"),
    ("iban", "DE89370400440532013000"),
    ("ssn", "078-05-1120"),
]


def shape(text):
    return re.sub("[A-Z]", "A", re.sub(r"\d", "0", text))


@pytest.mark.parametrize(("kind", "value"), SAMPLES)
def test_a_stand_in_has_the_same_shape_and_passes_the_same_check(kind, value):
    assert find_personal(f"is {value}, or ({value}).") == [(kind, value)]
    stand_in = replace_personal(value)
    assert stand_in != value and shape(stand_in) == shape(value)
    assert find_personal(stand_in) == [(kind, stand_in)]
    assert replace_personal(f"'a\\n{value}'") == f"'a\\n{stand_in}'"


def test_an_email_moves_to_a_reserved_domain():
    assert find_personal("Write to ada.l@mail-host.org.") == [("email", "ada.l@mail-host.org")]
    stand_in = replace_personal("Ada.L@Mail-Host.org")
    assert re.fullmatch(r"[A-Z][a-z]{2}\.[A-Z]@example\.com", stand_in)
    assert replace_personal("ada.l@mail-host.org") == stand_in.lower()
    assert replace_personal(stand_in) == stand_in


def test_layout_does_not_change_the_stand_in():
    assert replace_personal("4111-1111-1111-1111").replace("-", "") == replace_personal("4111111111111111")


@pytest.mark.parametrize(
    "text",
    [
        "ada@example.com ada@shop.example.org ada@shop.test git@host.org:a/b.git logo@2x.png",
        "2026-01-02T03:04:05+01:00 +1234.567891 1+123456789 +12345",
        "4111111111111112 1700000000000 0.4111111111111111",
        "DE00370400440532013000 000-12-3456 1-078-05-1120",
    ],
)
def test_look_alikes(text):
    assert find_personal(text) == []
    assert replace_personal(text) == text
