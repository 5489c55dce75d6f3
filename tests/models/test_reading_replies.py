"""What is made of a reply before anything runs."""

import ast
import json
from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from testcarve.ai.replies import MalformedReplyError, NewTest, read_items
from testcarve.languages.python.advised.assertions import weakenings
from testcarve.languages.python.advised.snippets import Cutter
from testcarve.languages.python.advised.vetting import objection
from testcarve.languages.python.discovery import PYTEST_DEFAULTS

ITEM = {"name": "a", "code": 'x = {"tests": []}'}
seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)


def cutter(needs_class=False):
    return Cutter(
        PYTEST_DEFAULTS, {"fee": "from shop import fee"}, ("TestShop", "unittest.TestCase" * needs_class), needs_class
    )


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"tests": [ITEM]}),
        f'Sure! Use {{"a": 1}} or {{braces}}:\n```json\n{json.dumps({"tests": [ITEM]})}\n```',
        f'<think>{{"tests": []}}</think>{json.dumps([ITEM])}',
        f'{{"tests": [{json.dumps(ITEM)}, {{"name": "b", "code": oops}}]}}',
    ],
)
def test_json_is_found(text):
    assert read_items(text, "tests", NewTest) == ([NewTest(**ITEM)], [])


def test_a_malformed_item_does_not_lose_its_batch():
    items = [{"name": "b"}, ITEM, 7, {"name": "c", "code": "\ud800"}]

    good, bad = read_items(json.dumps({"tests": items}), "tests", NewTest)

    assert (good, [each.split()[1] for each in bad]) == ([NewTest(**ITEM)], ["1", "3", "4"])


@seeded
@given(st.lists(st.sampled_from([*'{}[]":,\\ ', "tests", "code", "name", "1", "null"])).map("".join))
def test_any_text_is_read_or_called_malformed(text):
    try:
        good, _ = read_items(text, "tests", NewTest)
    except MalformedReplyError:
        good = []
    assert all(isinstance(each, NewTest) for each in good)


@pytest.mark.parametrize(
    ("code", "what"),
    [
        ("import subprocess as s; s.run(['ls'])", "starts or ends a process"),
        ("from os import system as f; g = f", "starts or ends a process"),
        ("import shop; shop.os.system('ls')", "starts or ends a process"),
        ("import sys; sys.exit(0)", "starts or ends a process"),
        ("raise SystemExit", "starts or ends a process"),
        ("eval('1')", "evaluates text"),
        ("import builtins; builtins.exec('1')", "evaluates text"),
        ("__import__('os')", "evaluates text"),
        ("import importlib; importlib.import_module('os')", "evaluates text"),
        ("import os; getattr(os, 'sys' + 'tem')", "passes the module os around"),
        ("from os import *", "imports *"),
        ("import shutil; shutil.rmtree('.')", "deletes files"),
        ("(tmp_path / 'a').unlink()", "deletes files"),
        ("open('../.env.local')", "reads .env"),
        ("from dotenv import load_dotenv; load_dotenv()", "reads .env"),
        ("import requests; requests.get('x')", "opens the network"),
        ("from urllib.request import urlopen; urlopen('x')", "opens the network"),
        ("import socket; socket.create_connection(('x', 1))", "opens the network"),
    ],
)
def test_code_is_refused(code, what):
    assert what in objection(ast.parse(code))
    assert objection(ast.parse(f"{code}\nx = 1"), old=ast.parse(code)) == ""


@pytest.mark.parametrize(
    "code",
    [
        "import subprocess; patch('subprocess.run', side_effect=subprocess.CalledProcessError(1, 'x'))",
        "import os; monkeypatch.setattr(os, 'getcwd', lambda: os.path.join('a', os.environ['B']))",
        "import re; code = re.compile('a'); code.match('a'); items.remove(1)",
        "import pytest, requests; pytest.raises(SystemExit); pytest.raises(requests.HTTPError)",
    ],
)
def test_ordinary_code_is_not(code):
    assert objection(ast.parse(code)) == ""


def test_each_test_gets_only_what_it_needs_also_from_an_earlier_round():
    own = cutter()
    code = """
        ```python
        import os, pytest
        from decimal import Decimal
        RATE = Decimal(2)

        def test_a():  # carved 4f2a9c
            assert fee(RATE) == 1

        def test_b():
            os.system("ls")

        print("stray")
        ```
    """

    first, second = own.drafts(dedent(code))
    (later,) = own.drafts("def test_c():\n    assert Decimal(1)")

    assert ast.unparse(ast.parse(first.text)).splitlines()[:3] == [
        "from decimal import Decimal",
        "from shop import fee",
        "RATE = Decimal(2)",
    ]
    assert "stray" not in first.text and "carved" not in first.text and not first.objection
    assert "process" in second.objection
    assert later.text.startswith("from decimal import Decimal\n")


@pytest.mark.parametrize("line", ["from . import fee", "from .shop import fee", "from ..shop import fee"])
def test_a_relative_import_of_the_target_becomes_one_that_works(line):
    (draft,) = cutter().drafts(f"{line}\ndef test_a():\n    assert fee(1) == 2")

    assert draft.text.startswith("from shop import fee\n\n")


@pytest.mark.parametrize(("head", "needs_class"), [("def test_a(self):", False), ("def test_a():", True)])
def test_a_test_lands_in_its_class(head, needs_class):
    (draft,) = cutter(needs_class).drafts(f"    {head}\n        self.assertEqual(fee(1), 2)")

    assert "import unittest\n" in draft.text
    assert "class TestShop(unittest.TestCase):\n    def test_a(self):\n" in draft.text


@pytest.mark.parametrize(
    ("new", "flag"),
    [
        ("assert f(1) == Decimal('3'), 'why'", None),
        ("assert f(1) >= Decimal('2')", "weakens"),
        ("assert f(1) == ANY", "weakens"),
        ("assert f(1) == Decimal('2') or True", "weakens"),
        ("assert f(1) == f(1)", "weakens"),
        ("f(1)", "deletes"),
        ("if False: assert f(1) == Decimal('2')", "may weaken"),
    ],
)
def test_a_touched_assertion_is_flagged(new, flag):
    found = weakenings("def test():\n    assert f(1) == Decimal('2')", f"def test():\n    {new}")

    assert [flag in each for each in found] == [True] * bool(flag)
