import subprocess
import sys

import pytest

from testcarve.languages.python.style import Style, read_style
from testcarve.model.errors import UsageError


def test_an_empty_file_has_the_default_style():
    assert read_style(b"", []) == Style()


def test_reads_a_unittest_file():
    source = b'''from shop import cart
from tests.base import ShopCase
class Local(ShopCase): pass
class TestCart(Local):
\tdef test_total(self) -> None:
\t\t"""Adds up."""
\t\tself.assertEqual(cart.total('a'), 'b', "it's wrong")
'''
    assert read_style(source, ["shop"]) == Style("unittest", True, ("tests.base", "ShopCase"), "'", "\t", *[True] * 3)


def test_reads_a_pytest_file_in_newer_syntax():
    source = b'import os\nfrom shop.cart import total\ntype A = int\ndef test_a():\n  assert total(f"{"a"}").real\n'
    assert read_style(source, ["shop"]) == Style("pytest", indent="  ")


@pytest.mark.parametrize(
    ("imports", "base", "expected"),
    [
        ("import unittest", "unittest.TestCase", None),
        ("from django import test", "test.TestCase", ("django.test", "TestCase")),
        ("from .base import AppTestCase as Base", "Base", (".base", "AppTestCase")),
        ("from . import AppTestCase", "AppTestCase", (".", "AppTestCase")),
    ],
)
def test_finds_the_base_class(imports, base, expected):
    style = read_style(f"{imports}\nclass A({base}):\n    def test_a(self): pass\n".encode(), [])
    assert (style.framework, style.base_class) == ("unittest", expected)


def test_a_broken_example_is_a_usage_error():
    with pytest.raises(UsageError, match=r"like\.py:2"):
        read_style(b"x = 1\ndef (:\n", [], "like.py")


def test_libcst_is_not_imported_until_it_is_used():
    code = "import sys; from testcarve.languages.python import formatting, merging; sys.exit('libcst' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
