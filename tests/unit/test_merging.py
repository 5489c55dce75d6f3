import subprocess
import sys

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from testcarve.languages.python.markers import carved_tests, seal
from testcarve.languages.python.merging import merge
from testcarve.model.errors import UsageError

GENERATED = r'''"""Generated."""

import os.path
import sys
from math import ceil, floor

import pytest

sys.path.insert(0, "src")

from json import dumps  # noqa: E402

LIMIT = 3


def double(value):
    return value * 2 + LIMIT


@pytest.fixture
def account():
    return double(1)


def test_a(account):  # carved 000001
    assert account == floor(5.5) == ceil(4.5)
    assert len(os.path.basename("a/€€")) == 2
    assert dumps(dict(account=1)) == '{"account": 1}'


class TestCart:
    @pytest.mark.parametrize("double", [LIMIT])
    def test_b(self, double):  # carved 000002
        assert [
            r"\d€\"" + rf"\{double}€",
            """a
  b""",
        ] == ['\\d\u20ac\\"\\3\u20ac', "a\n  b"]
'''
PIECES = [
    "import sys\n",
    "import os\n",
    "import pytest  # é\n",
    "from math import floor\n",
    "from math import *\nassert floor(1.5) == 1\n",
    "from math import trunc as ceil\n",
    "os = dumps = None\n",
    "LIMIT = 3\n",
    "LIMIT = 4; LIMIT_2 = 5\n",
    "len = None\n",
    "def double(value):\n\treturn (value*2) + LIMIT\n",
    "def account(): return 0\n",
    "def test_a():\n  pass\n  # Inside.\n",
    "class TestCart:\n  def test_b(self):\n      pass\n",
    "\n\n# A comment.\n",
    "\x0c\ntext = '''\n\n''' \\\n  ''\n",
]
FILES = st.builds(
    lambda start, pieces, end: start + "".join(pieces) + end,
    st.sampled_from(["", '"""Doc."""\n', '"""Doc."""\nfrom __future__ import annotations\n']),
    st.lists(st.sampled_from(PIECES), max_size=6, unique=True),
    st.sampled_from(["", "# The end", "x = 1", "if __name__ == '__main__':\n    pass"]),
)


def merged(existing, generated):
    return merge(existing.encode(), generated, "test_x.py")[0].decode()


@settings(derandomize=True, max_examples=25, phases=[Phase.generate], deadline=None, database=None)
@given(FILES, st.sampled_from(["\n", "\r\n"]), st.sampled_from(["utf-8", "utf-8-sig", "latin-1"]))
def test_the_old_bytes_survive_and_the_new_tests_pass(text, newline, encoding):
    cookie = "#!/usr/bin/env python\n# coding: latin-1\n" if encoding == "latin-1" else ""
    existing = (cookie + text).replace("\n", newline).encode(encoding)

    result, names = merge(existing, seal(GENERATED), "test_x.py")

    remaining = iter(result)
    assert all(byte in remaining for byte in existing)
    assert result.count(b"\r") == (result.count(b"\n") if b"\r" in existing else 0)
    assert {(test.name, test.edited) for test in carved_tests(result)} == {(name, False) for name in names.values()}
    assert merge(result, GENERATED, "test_x.py") == (result, names)

    before, after = {"__name__": "old"}, {"__name__": "new"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", list(sys.path))
        exec(compile(existing, "old", "exec"), before)
        exec(compile(result, "new", "exec"), after)
    assert all(after[name] == before[name] for name in ("os", "LIMIT", "ceil", "dumps", "__doc__") if name in before)
    after[names["test_a"]](5)
    owner, method = names["TestCart.test_b"].split(".")
    getattr(after[owner](), method)(3)


def test_each_part_goes_to_its_place():
    existing = """import unittest
from shop import total


# Carts.
class TestCart(unittest.TestCase):
  def test_a(self):
    pass


if __name__ == "__main__":
  unittest.main()
"""
    generated = """import unittest

from shop import Cart, total

EMPTY = Cart()


class TestCart(unittest.TestCase):
    def test_a(self):
        total(
            EMPTY,
        )

    def test_b(self):
        pass


class TestBill(unittest.TestCase):
    def test_c(self):
        pass
"""
    expected = """import unittest
from shop import total
from shop import Cart


EMPTY = Cart()


# Carts.
class TestCart(unittest.TestCase):
  def test_a(self):
    pass

  def test_a_2(self):
    total(
      EMPTY,
    )

  def test_b(self):
    pass


class TestBill(unittest.TestCase):
  def test_c(self):
    pass


if __name__ == "__main__":
  unittest.main()
"""
    assert merged(existing, generated) == expected


def test_fixtures_keep_to_their_own_tests(tmp_path):
    (tmp_path / "conftest.py").write_text("import pytest\n@pytest.fixture\ndef account(): return 'theirs'\n")
    generated = GENERATED + '\n\n@pytest.mark.usefixtures("account")\ndef test_c():\n    pass\n'
    result = merged("def test_a(account):\n    assert account == 'theirs'\n", generated)
    (tmp_path / "test_x.py").write_text(result, encoding="utf-8")

    run = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True)

    assert "4 passed" in run.stdout
    assert 'usefixtures("account_2")' in result


@pytest.mark.parametrize(
    ("existing", "generated", "expected"),
    [
        ("def f():\n    return ('a')\n", 'def f():\n    return "a"\ndef test_a(): f()\n', "def test_a(): f()"),
        ("x = filter(None, [])\n", "from a import filter\ndef test_a(): filter()\n", "def test_a(): filter_2()"),
        ("from a import open\n", "def test_a(): open()\n", "from builtins import open as open_2"),
        ("from a import *\nf()\n", "from a import f\ndef test_a(): f()\n", "def test_a(): f()"),
        ("if X:\n    import a\n", "import a\ndef test_a(): a.f()\n", "import a\n\n\nif X:"),
        ("class TestA: pass\n", "class TestA:\n    def test_a(self): pass\n", "class TestA_2:"),
        ("class TestA:\n    x = 1\n", "class TestA(TestCase):\n    def test_a(self): pass\n", "class TestA_2("),
        ("class TestA(TestCase):\n    x = 1\n", "class TestA:\n    def test_a(self, capsys): pass\n", "TestA_2:"),
        ("class T:\n    x = 1\n", "class T:\n    def setup_method(self): pass\n    def test_a(self): pass\n", "T_2:"),
        ("type A[T] = list[T]\n", "from a import A\ndef test_a(): A()\n", "A_2()"),
        ("x = 1\r", "def test_a(): pass\n", "x = 1\r\r\rdef test_a(): pass\r"),
    ],
)
def test_adds(existing, generated, expected):
    assert expected in merged(existing, generated)


@pytest.mark.parametrize(
    ("existing", "message"),
    [
        (b"x = 1\n\ndef f(:\n\n\n  pass\n", "test_x.py:3:"),
        (b"x = 1\ny = 'open\n", "test_x.py:2:"),
        (b"x = 1\ny = 2\nz = '\xe9'\n", "test_x.py:3: cannot be decoded"),
        (b"x = 1\x00\n", "test_x.py:1:"),
        (b"# coding: ascii\n", "cannot hold 'é' in a name"),
    ],
)
def test_refuses(existing, message):
    with pytest.raises(UsageError, match=message):
        merge(existing, "def test_é(): pass\n", "test_x.py")


@pytest.mark.parametrize(
    ("path", "theirs", "ours", "is_same"),
    [
        ("site/desk/tests.py", "from .models import Ticket", "from desk.models import Ticket", True),
        ("desk/tests/test_x.py", "from ..models import Ticket", "from desk.models import Ticket", True),
        ("desk/tests.py", "from . import Ticket", "from desk import Ticket", True),
        ("shop/tests.py", "from .models import Ticket", "from desk.models import Ticket", False),
        ("desk/tests.py", "from .json import Ticket", "from json import Ticket", False),
    ],
)
def test_a_relative_import_of_the_same_thing_is_used(path, theirs, ours, is_same):
    content = merge(f"{theirs}\n".encode(), f"{ours}\n\n\ndef test_a():\n    assert Ticket\n", path)[0].decode()

    assert content.count("import") == (1 if is_same else 2)
    assert content.endswith("assert Ticket\n" if is_same else "assert Ticket_2\n")
