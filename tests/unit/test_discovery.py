from itertools import islice

import pytest

from testcarve.languages.python.discovery import Discovery, Form
from testcarve.languages.python.merging import merge
from testcarve.languages.python.render.names import free_name


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (("test",), "test_add"),
        (("should_*", "test_*"), "test_add"),
        (("*",), "test_add"),
        (("check",), "check_add"),
        (("should_*", "it_*"), "should_add"),
        (("*_spec",), "add_spec"),
        (("it_*_works",), "it_add_works"),
        (("*_should_*",), "_should_add"),
        (("[Ss]pec?*",), "spec_add"),
        (("no-name*", "it"), "it_add"),
    ],
)
def test_a_name_is_collected_and_stays_so_when_it_is_numbered(options, expected):
    discovery = Discovery(functions=options)
    names = list(islice(discovery.numbered(discovery.function_form().around("add")), 2))
    assert names[0] == expected
    assert all(map(discovery.collects_function, names))


def test_the_neighbours_choose_among_the_patterns():
    assert Discovery(functions=("test", "it_*")).function_form(["it_a", "it_b", "test_c"]) == Form("it_")


def test_a_name_that_the_file_has_is_numbered_inside_its_pattern():
    new = "def add_spec():  # carved 4f2a9c\n    assert 2\n"
    _, names = merge(b"def add_spec():\n    assert 1\n", new, "a.py", Discovery(functions=("*_spec",)))
    assert names == {"add_spec": "add_2_spec"}


@pytest.mark.parametrize(
    ("room", "expected"),
    [
        (None, "test_cart_add_raises_value_error_when_price_below_0"),
        (40, "test_cart_add_raises_when_price_below_0"),
        (35, "test_cart_add_raises_value_error"),
        (25, "test_cart_add_raises"),
        (15, "test_cart_add_2"),
        (1, "test_add"),
    ],
)
def test_a_long_name_loses_whole_parts(room, expected):
    wanted = "cart_add_raises_value_error_when_price_below_0"
    assert free_name(Form("test_"), wanted, "cart_add", {"test_cart_add"}, room) == expected
