"""`prove` and `explain` on projects with tests of their own."""

import pytest

from projects import Project

CART = {
    "cart.py": '''
        def total(prices):
            """Adds them up."""
            return sum(prices)


        def bill(prices):
            return f"{total(prices)} in all"


        def label(name):
            return name.title()


        def note(text):
            return text.strip()


        def unused():
            return 1


        def hook():
            """For a subclass."""
    ''',
    "tests/test_cart.py": """
        from cart import bill, hook, label, note, total


        def test_total():
            assert total([1, 2]) == 3


        def test_bill():
            assert bill([4]) == "4 in all"


        def test_label():
            label("ada").lower()


        def test_note():
            note(" a ")
            hook()
            assert True
    """,
}


def proved(project, *arguments, status=0, **variables):
    """By name."""
    found = project.json("prove", *arguments, status=status, **variables)["functions"]
    return {each["symbol"].partition("::")[2]: each for each in found}


def states(functions):
    return {name: each["uncertainty"] or each["verdict"] for name, each in functions.items()}


def state(project, target):
    found = project.json("explain", target)
    return found["functions"][0]["uncertainty"] or found["verdict"]


@pytest.fixture(scope="module")
def cart(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("cart")).write(CART)
    project.first = proved(project)
    return project


def test_only_a_check_protects(cart):
    assert states(cart.first) == {
        "total": "protected",
        "bill": "protected",
        "label": "unchecked",
        "note": "survived",
        "unused": "unreached",
        "hook": "idle",
    }
    assert "test_label crashes when it is broken, but checks nothing" in cart.first["label"]["reason"]
    assert "nothing to break" in cart.first["hook"]["reason"]


def test_explain_gives_the_tests_and_their_paths(cart):
    found = cart.json("explain", "cart.py:3")

    assert (found["schema"], found["verdict"], found["label"]) == (1, "protected", "Protected by 1 test")
    assert found["tests"] == ["tests/test_cart.py::test_total", "tests/test_cart.py::test_bill"]
    shown = cart.testcarve("explain", "cart.py::total").stdout
    assert "cart.py::total: Protected by 1 test; 1 more also reaches it" in shown
    assert "test_bill → bill → total" in shown
    assert "low: a test fails when it is broken" in shown
    assert "No test reaches this symbol" in cart.testcarve("explain", "cart.py::unused").stdout
    assert cart.json("explain", ".")["reason"] == "2 of 6 functions are protected"


def test_a_result_is_remembered(cart):
    again = cart.json("prove")

    assert again["tests_run"] == 0
    assert not any(each["was_broken"] for each in again["functions"])
    assert proved(cart, "cart.py::total", "--again")["total"]["was_broken"]


def test_an_edit_makes_a_verdict_stale_and_a_comment_does_not(cart):
    with cart.edited("cart.py", "return sum(prices)", "# all of them\n    return sum( prices )"):
        assert states({e["symbol"]: e for e in cart.json("explain", "cart.py")["functions"]}) == {
            f"cart.py::{name}": each for name, each in states(cart.first).items()
        }
    with cart.edited("cart.py", "sum(prices)", "sum(prices, 0)"):
        found = cart.json("explain", "cart.py::total")
        assert (found["label"], found["functions"][0]["uncertainty"]) == (
            "2 known tests · protection uncertain",
            "stale",
        )
        assert state(cart, "cart.py::unused") == "unknown"
    with cart.edited("tests/test_cart.py", "== 3", "!= 4"):
        assert (state(cart, "cart.py::total"), state(cart, "cart.py::bill")) == ("stale", "protected")


def test_what_cannot_be_found_is_unknown(cart):
    missing = cart.json("explain", "cart.py::totl")
    assert (missing["verdict"], missing["tests"]) == ("unknown", [])
    assert "did you mean total?" in missing["reason"]
    with cart.edited("cart.py", "def unused():", "def unused(:"):
        broken = cart.json("explain", "cart.py::total")
    assert broken["verdict"] == "unknown"
    assert "cart.py does not parse" in broken["reason"]
    assert "no.py does not exist" in cart.testcarve("explain", "no.py", status=2).stderr
    assert "line 4 of cart.py is in no function" in cart.testcarve("prove", "cart.py:4", status=2).stderr


@pytest.mark.slow
def test_before_a_complete_run_only_the_static_graph_speaks(project):
    project.write(CART)

    found = project.json("explain", "cart.py::total")
    assert found["verdict"] == "uncertain"
    assert [(way["evidence"], len(way["path"])) for way in found["functions"][0]["paths"]] == [
        ("static", 2),
        ("static", 3),
    ]
    assert state(project, "cart.py::unused") == "unknown"
    project.testcarve("test", "--", "-k", "total")
    assert "only a part of the suite" in project.json("explain", "cart.py::unused")["reason"]
    project.testcarve("test")
    assert (state(project, "cart.py::unused"), state(project, "cart.py::total")) == ("unreached", "unproven")


def test_prove_runs_what_a_change_reaches_first(project):
    project.write(CART).testcarve("prove")
    project.write({"tests/test_more.py": "import cart\n\ndef test_strips():\n    assert cart.note(' a') == 'a'\n"})
    project.write({"cart.py": project.read("cart.py").replace("sum(prices)", "sum(prices) + 1")})

    found = proved(project, status=1)

    assert (states(found)["note"], states(found)["total"]) == ("protected", "blocked")
    assert "does not pass" in found["total"]["reason"]


SHAPES = """
    import contextlib


    class Bag:
        def __init__(self, *items, name="bag"):
            super().__init__()
            self.items = list(items)

        def __len__(self): return len(self.items)

        def __bool__(self):
            return True

        def __repr__(self):
            return "Bäg"

        def __iter__(self):
            return iter(self.items)

        def __hash__(self):
            return 7

        def __aiter__(self):
            return stream(self.items)

        @property
        def first(self):
            return self.items[0]


    def each(items):
        for item in items:
            yield item


    async def stream(items):
        for item in items:
            yield item


    async def fetch(a, /, b=1, **more):
        return a + b


    @contextlib.contextmanager
    def opened(log):
        log.append("in")
        yield
        log.append("out")


    def adder(step):
        def add(number):
            nonlocal step
            return number + step

        return add
"""
USES = """
    import asyncio

    from shapes import Bag, adder, each, fetch, opened


    async def drain(bag):
        return [item async for item in bag]


    def test_all():
        bag, log = Bag(1, 2), []
        with opened(log):
            found = len(bag), bool(bag), repr(bag), list(iter(bag)), hash(bag), bag.first, list(each([3]))
        more = asyncio.run(drain(bag)), asyncio.run(fetch(1)), adder(2)(3)
        assert CHECK
"""


@pytest.mark.slow
def test_python_itself_does_not_fail_a_test_of_an_emptied_function(each_project):
    each_project.write({"shapes.py": SHAPES, "test_shapes.py": USES.replace("CHECK", "found and more")})
    weak = states(proved(each_project))
    assert {name for name, each in weak.items() if each != "survived"} == {"Bag.__init__", "adder"}

    exact = '(found, more, log) == ((2, True, "Bäg", [1, 2], 7, 1, [3]), ([1, 2], 2, 5), ["in", "out"])'
    each_project.write({"test_shapes.py": USES.replace("CHECK", exact)})
    assert set(states(proved(each_project)).values()) == {"protected"}


def test_a_crash_counts_only_where_a_check_was_still_to_come(project):
    names = ("helped", "late", "mocked", "raising", "inner", "named", "endless")
    project.write(
        {
            "app.py": "".join(f"def {name}():\n    return 'a'\n" for name in names)
            + "def check_text(text):\n    assert text\n",
            "test_app.py": """
                from unittest.mock import Mock

                import pytest

                import app


                def same(one, other):
                    assert one == other


                def test_helped():
                    same(app.helped().upper(), "A")


                def test_late():
                    assert app.__name__ == "app"
                    app.late().upper()


                def test_mocked():
                    (seen := Mock())(app.mocked().upper())
                    seen.assert_called_once_with("A")


                def test_raising():
                    with pytest.raises(ValueError):
                        int(app.raising())


                def test_inner():
                    app.check_text(app.inner())


                def test_named():
                    app.named().upper()
                    assert 1 == 1


                def test_endless():
                    while not app.endless():
                        pass
            """,
        }
    )

    assert states(proved(project)) == {
        "helped": "protected",
        "late": "unchecked",
        "mocked": "protected",
        "raising": "protected",
        "inner": "unchecked",
        "named": "unchecked",
        "endless": "hung",
        "check_text": "survived",
    }


@pytest.mark.slow
def test_functions_that_no_test_enters_itself(each_project):
    each_project.write(
        {
            "src/app/__init__.py": """
                import functools

                HANDLERS = {}
                _kept = {}

                def handler(function):
                    HANDLERS[function.__name__] = function
                    return function

                @handler
                def ping():
                    return "pong"

                def squares():
                    return [1, 4]

                def ignored():
                    return 3

                SQUARES, IGNORED = squares(), ignored()

                @functools.cache
                def rate():
                    return 20

                def slow():
                    return 5

                def remembered():
                    if not _kept:
                        _kept["it"] = slow()
                    return _kept["it"]

                def connect():
                    return {"open": True}

                def rows():
                    return [1, 2]
            """,
            "src/app/__main__.py": "def greet():\n    print('hello')\n\ngreet()\n",
            "src/app/apart.py": "def shout():\n    print('HELLO')\n",
            "tests/test_app.py": """
                import subprocess
                import sys

                import pytest

                import app

                @pytest.fixture(scope="session")
                def link():
                    return app.connect()

                def test_warms_up(link):
                    app.rate(), app.remembered()

                def test_rate():
                    assert app.rate() == 20

                def test_remembered():
                    assert app.remembered() == 5

                def test_link(link):
                    assert link == {"open": True}

                def test_squares():
                    assert app.SQUARES == [1, 4]

                def test_handlers():
                    assert "ping" in app.HANDLERS

                @pytest.mark.parametrize("row", app.rows())
                def test_rows(row):
                    assert row

                def test_child():
                    assert subprocess.check_output([sys.executable, "-m", "app"]) == b"hello\\n"

                def test_child_apart():
                    code = "import sys; sys.path.insert(0, 'src'); import app.apart as a; a.shout()"
                    assert subprocess.check_output([sys.executable, "-I", "-B", "-c", code]) == b"HELLO\\n"
            """,
        }
    )
    if each_project.json("prove", PYTHONPATH="src")["sandbox"] is None:
        pytest.skip("a child process needs an OS sandbox")

    found = states(proved(each_project, PYTHONPATH="src"))

    assert {name for name, each in found.items() if each != "protected"} == {"ignored", "ping"}
    assert (found["ignored"], found["ping"]) == ("survived", "survived")


def test_flaky_and_order_bound_tests_prove_nothing(project):
    project.write(
        {
            "app.py": "def one():\n    return 1\n\ndef two():\n    return 2\n",
            "test_app.py": """
                import os
                from pathlib import Path

                import app

                SEEN = []

                def test_flaky():
                    turn = Path(os.environ["TURN"])
                    is_second = os.access(turn, os.F_OK)
                    turn.unlink() if is_second else turn.touch()
                    assert app.one() == 1 and not is_second

                def test_first():
                    SEEN.append(1)

                def test_second():
                    assert app.two() == 2 and SEEN
            """,
        }
    )
    turn = str(project.outside / "turn")
    for status in (0, 1, 0):
        project.testcarve("test", status=status, TURN=turn)

    found = proved(project, TURN=turn)

    assert states(found) == {"one": "blocked", "two": "blocked"}
    assert "is flaky" in found["one"]["reason"]
    assert "fails alone in the sandbox, even unbroken" in found["two"]["reason"]
