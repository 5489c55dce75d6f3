"""`testcarve update`, on a colleague's clone of a project whose code has changed."""

from textwrap import dedent

import pytest

from testcarve.languages.python.markers import carved_tests, seal

SHOP = """
    from dataclasses import dataclass
    from datetime import date


    class Overdrawn(Exception):
        pass


    class Frozen(Exception):
        pass


    @dataclass
    class Line:
        name: str


    def fee(kind):
        if kind == "card":
            return 30
        if kind == "wire":
            return 500
        return 99


    def share(total):
        return total / 3


    def line(name):
        return Line(name.title())


    def withdraw(balance, amount):
        if amount > balance:
            raise Overdrawn(f"short by {amount - balance}")
        return balance - amount


    def remind(mailer, name):
        mailer.send(name, subject="Due")


    def report(count):
        return "".join(f"row {n}\\n" for n in range(count))


    def receipt(name):
        return {"id": hash(name), "name": name, "paid": True}
"""
DRIVER = """
    import shop

    class Mailer:
        def send(self, to, subject): ...

    for kind in ("card", "wire", "cash"):
        shop.fee(kind)
    shop.share(10), shop.line("tea"), shop.withdraw(5, 1), shop.report(25), shop.receipt("ada")
    shop.remind(Mailer(), "ada")
    try:
        shop.withdraw(1, 5)
    except shop.Overdrawn:
        pass
"""
CHANGES = [
    ("return 30", "return 35"),
    ("total / 3", "total / 7"),
    ("    name: str\n", "    name: str\n    due: date\n"),
    ("name.title())", "name.title(), date(2020, 1, 2))"),
    ('Overdrawn(f"short by', 'Frozen(f"lacks'),
    ('subject="Due"', 'subject="Late", cc=None'),
    ("row {n}", "line {n}"),
    ('"paid": True', '"state": "paid"'),
]
ON_PATH = {"pytest.ini": "[pytest]\npythonpath = .\n"}


def change(project, name, changes):
    text = project.read(name)
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    project.write({name: text.encode()})


def sealed(text):
    return seal(dedent(text).lstrip("\n"))


def reasons(report):
    return {test["id"].rpartition("::")[2]: test["reason"] for test in report["left_alone"]}


@pytest.mark.parametrize("framework", ["pytest", pytest.param("unittest", marks=pytest.mark.slow)])
def test_generated_tests_get_their_new_values(project, framework):
    project.write({"shop.py": SHOP, "testcarve.toml": f'[generate]\nframework = "{framework}"\n'}).carve(DRIVER)
    project.hand_over()
    change(project, "shop.py", CHANGES)

    report = project.json("update", "--apply")

    assert (report["schema"], report["applied"], report["left_alone"]) == (1, True, [])
    assert len(report["updated"]) == 7
    text = project.read("tests/test_shop.py")
    for wanted in ("35", "1.42857143", 'Line("Tea", date(2020, 1, 2))', "^lacks 4$", 'subject="Late", cc=None'):
        assert wanted in text
    assert '{"id": ANY, "name": "ada", "state": "paid"}' in text
    assert "Overdrawn" not in text
    assert text.index("from datetime import date") < text.index("from shop import")
    assert any("line 24" in project.read(path) for path in report["files"] if path.endswith(".txt"))
    assert not any(test.edited for test in carved_tests(text.encode()))
    assert not (project.root / ".testcarve").exists()
    project.pytest()


@pytest.mark.slow
def test_only_the_expected_part_changes_and_only_when_asked(project):
    tests = sealed("""
        # coding: latin-1
        import pytest
        from app import   greet, kind, Pair   # café

        mine = {  'a':1 }


        @pytest.mark.parametrize(("n", "expected"), [(1, True), (2, None)])
        def test_kind(n, expected):  # carved 0000a1
            assert kind(n) is expected


        class TestApp:
            # above
            def test_greet(self):  # carved 0000a2
                assert greet() == "hé"  # beside
                # below

            def test_mine(self):
                assert   1
    """)
    app = """
        class Pair: ...
        def greet(): return "hé €"
        def kind(n): return n == 1 or "many"
    """
    before = tests.replace("\n", "\r\n").encode("latin-1")
    project.write({"app.py": app, "tests/test_app.py": before, **ON_PATH})

    shown = project.testcarve("update").stdout

    assert '(2, None) -> (2, "many")' in shown
    assert "+    assert kind(n) == expected" in shown
    assert "pass --apply" in shown
    assert (project.root / "tests/test_app.py").read_bytes() == before

    project.testcarve("update", "--apply")

    tests = tests.replace("(2, None)", '(2, "many")').replace("is expected", "== expected")
    expected = seal(tests.replace('"hé"', r'"hé \u20ac"')).replace("\n", "\r\n").encode("latin-1")
    assert (project.root / "tests/test_app.py").read_bytes() == expected


def test_every_form_of_assertion_is_followed(project):
    tests = sealed(r"""
        import math
        import re
        from unittest.mock import Mock, call

        import pytest

        import app


        def test_truth():  # carved 0000b1
            assert app.size() < 3
            assert not app.size() > 3


        def test_pattern():  # carved 0000b2
            assert re.fullmatch(r"n\d+", app.label())


        def test_kind():  # carved 0000b3
            assert isinstance(app.label(), int)


        def test_nan():  # carved 0000b4
            assert math.isnan(app.size())


        def test_calls():  # carved 0000b5
            log = Mock()
            app.twice(log)
            log.assert_called_once_with(1)
            assert log.call_args_list == [call(1), call(3)]


        def test_error():  # carved 0000b6
            with pytest.raises(SystemExit) as raised:
                app.leave()
            assert raised.value.code == 1


        def test_path(tmp_path):  # carved 0000b7
            assert app.inside(tmp_path) == tmp_path / "old"


        def test_nested():  # carved 0000b8
            from app import box

            assert box() == 1


        def test_big():  # carved 0000b9
            assert app.rows() == []
    """)
    app = """
        import sys, time
        from dataclasses import dataclass

        @dataclass
        class Box:
            inner: object

        def size(): return 5
        def label(): return f"id-{int(time.time()) // 1000}"
        def twice(log): log(1), log(2)
        def leave(): sys.exit(2)
        def inside(folder): return folder / "new"
        def box(): return Box(Box(None))
        def rows(): return [{"number": n} for n in range(30)]
    """
    project.write({"app.py": app, "tests/test_app.py": b"\xef\xbb\xbf" + tests.encode(), **ON_PATH})

    report = project.json("update", "--apply")

    text = project.read("tests/test_app.py")
    assert text.startswith("\ufeffimport json\n")
    for wanted in (
        "assert not app.size() < 3\n    assert app.size() > 3",
        'assert re.fullmatch("id-[0-9a-f]{7}", app.label())',
        "assert isinstance(app.label(), str)",
        "assert app.size() == 5",
        "assert log.call_args_list == [call(1), call(2)]\n    assert log.call_args_list == [call(1), call(2)]",
        "assert raised.value.code == 2",
        'tmp_path / "new"',
        "Box(None))",
        'DATA = Path(__file__).parent / "data" / "test_app"',
    ):
        assert wanted in text
    assert len(report["updated"]) == 9
    project.pytest()


def test_what_is_no_expected_value_is_listed_and_left_alone(project):
    names = ("fine", "crash", "dies", "lazy", "moment", "secret", "place", "edited", "skipped")
    tests = "import pytest\n\nimport app\n"
    for number, name in enumerate(names):
        tests += f"\n\ndef test_{name}():  # carved 0000c{number}\n    assert app.{name}() == 1\n"
    for number, name in enumerate(("calm", "accident", "reworded")):
        tests += f"\n\ndef test_{name}():  # carved 0000d{number}\n"
        tests += f'    with pytest.raises(ValueError, match="^bad$"):\n        app.{name}()\n'
    tests = seal(tests).replace("edited() == 1", "edited() == 7")
    tests = tests.replace("def test_skipped", "@pytest.mark.skip\ndef test_skipped")
    app = """
        import os, time

        API_TOKEN = "f00dfeed" + "c0ffee-made-up"

        def fine(): return 2
        def crash(): return 1 / 0
        def dies(): os._exit(1)
        def lazy(): import gone
        def moment(): return int(time.time()) // 86400
        def secret(): return f"key {API_TOKEN}"
        def place(): return __file__
        def edited(): return 2
        def calm(): return None
        def accident(): return {}["key"]
        def reworded(): return int("x")
    """
    unloadable = sealed("from app import gone\n\n\ndef test_gone():  # carved 0000e1\n    assert gone() == 1\n")
    broken = "def test_x(:  # carved 0000e2\n"
    project.write({"app.py": app, "tests/test_app.py": tests, "tests/test_gone.py": unloadable, **ON_PATH})
    project.write({"tests/test_broken.py": broken})

    report = project.json("update", "--apply", status=1)

    expected = {
        "test_crash": "now raises ZeroDivisionError",
        "test_dies": "crashes the interpreter",
        "test_lazy": "now raises ModuleNotFoundError",
        "test_moment": "varies",
        "test_secret": "cannot be written",
        "test_place": "cannot be written",
        "test_edited": "edited by hand",
        "test_calm": "no longer raises ValueError",
        "test_accident": "now raises KeyError",
        "test_reworded": "does not raise it on purpose",
        "test_gone": "does not load: ImportError",
        "tests/test_broken.py": "not valid Python",
    }
    found = reasons(report)
    assert found.keys() == expected.keys()
    assert {name: found[name] for name in found if expected[name] not in found[name]} == {}
    assert report["skipped"] == ["tests/test_app.py::test_skipped"]
    assert "c0ffee" not in str(report)
    assert project.read("tests/test_app.py") == seal(tests.replace("fine() == 1", "fine() == 2"), {"test_fine"})


def test_nothing_to_do_is_no_error(project):
    project.write({"app.py": "def one(): return 1\n", **ON_PATH})
    assert "no generated tests" in project.testcarve("update").stdout

    test = sealed("import app\n\n\ndef test_one():  # carved 0000f1\n    assert app.one() == 1\n")
    assert "nothing to update" in project.write({"tests/test_app.py": test}).testcarve("update").stdout


@pytest.mark.parametrize("framework", ["pytest", "unittest"])
@pytest.mark.slow
def test_warnings_logs_variables_and_unordered_results_get_new_values(project, framework):
    source = """
        import logging, os, warnings

        def old_way(n):
            warnings.warn("use new_way", DeprecationWarning)
            return n + 1

        def complain(name):
            logging.getLogger("app").warning("no %s", name)

        def choose(mode):
            os.environ["APP_MODE"] = mode.upper()

        def words(text):
            return list(set(text.split()))
        """
    driver = "from app import *\nold_way(1), complain('tea'), choose('fast'), words('a b c d e f g')\n"
    project.write({"app.py": source, "testcarve.toml": f'[generate]\nframework = "{framework}"\n'}).carve(driver)
    edits = [('new_way", Deprecation', 'other", Future'), ("no %s", "%s?"), ("upper", "title"), ("t.s", "t.upper().s")]
    change(project.hand_over(), "app.py", edits)

    report = project.json("update", "--apply")

    assert (len(report["updated"]), report["left_alone"]) == (4, [])
    project.pytest()
    assert project.misses("app.py", *((new, old) for old, new in edits)) == []
