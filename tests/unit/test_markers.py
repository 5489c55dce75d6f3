import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruff import find_ruff_bin

from testcarve.languages.python.markers import Carved, carved_tests, seal

TEXT = r'''import pytest


@pytest.mark.parametrize(("text", "expected"), [('90s', 0XFF), ("it's" ' é', 1.), (u"\d", 1E5), (b'a' b"b", 2J)])
def test_parse(text, expected, tmp_path):  # carved 4f2a9c
    """Parses."""
    class Fake():
        """A
              stand-in."""
        def read(self, *a, b=1): return (1, 2)
    with patch("a.b", return_value=[1, 2]) as first, patch('c.d', return_value={"k": (1,)}) as second:
        x = parse(text)[1:]; y = f'{x!r:>4} "a" {{b}}' "c"
    assert (parse(text, lambda a: -a) == expected), grid[1,]


class TestCart:
    async def test_total(self):  # noqa  # carved 81d07e
        assert total(
            "# carved 000000"
        )

    # The user's own.
    def test_other(self):
        pass  # carved 111111
'''


def edited(text):
    return [test.edited for test in carved_tests(text.encode())]


def test_lists_the_marked_tests():
    assert carved_tests(seal(TEXT).replace("\n", "\r\n").encode("utf-8-sig")) == [
        Carved("test_parse", "4f2a9c", False, 4, 13),
        Carved("TestCart.test_total", "81d07e", False, 17, 20),
    ]


def test_seals_never_change_between_releases():
    assert [line.rpartition(" ")[2] for line in seal(TEXT).splitlines() if "def test" in line][:2] == [
        "4f2a9c5b90",
        "81d07efa4b",
    ]


def test_seals_only_the_chosen_tests():
    assert edited(seal(TEXT, only=["TestCart.test_total"])) == [True, False]
    assert seal(seal(TEXT)) == seal(TEXT)


@pytest.mark.parametrize("setting", ["line-length=20", "line-length=200", "format.quote-style='single'"])
def test_formatting_is_no_edit(setting):
    command = [
        find_ruff_bin(),
        "format",
        "--isolated",
        "--no-cache",
        "--target-version=py313",
        "--config",
        setting,
        "-",
    ]
    assert edited(subprocess.check_output(command, input=seal(TEXT), encoding="utf-8")) == [False, False]


@pytest.mark.parametrize(
    ("old", "new", "is_edit"),
    [
        ("test_parse", "renamed", False),
        ("Parses.", "Reads.", False),
        ("    assert (", "    # Why.\n    assert (", False),
        ("import pytest", "type New[T] = list[T]", False),
        ("0XFF", "254", True),
        ("1.)", "1)", True),
        ("[1:]", "[:1]", True),
        ("[1,]", "[1]", True),
        ("(1,)", "(1)", True),
        ("==", "!=", True),
        ("x!r", "x=!r", True),
        ("*a", "a", True),
        (", tmp_path", "", True),
        ("    assert (", "        assert (", True),
    ],
)
def test_tells_edits_apart(old, new, is_edit):
    changed = seal(TEXT).replace(old, new)
    assert edited(changed) == [is_edit, False]
    assert edited(seal(changed)) == [False, False]


def test_finds_a_mark_inside_a_wrapped_signature():
    assert edited(seal("def test_a(  # carved 4f2a9c\n    b,\n):\n    assert b\n")) == [False]


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(st.text())
def test_the_spelling_of_a_string_is_no_edit(value):
    sealed = seal(f"def test_a():  # carved 4f2a9c\n    assert f() == {value!r}\n")
    assert edited(sealed.replace(f"== {value!r}", f"== {value!a}")) == [False]
