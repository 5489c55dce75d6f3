"""`generate --from-trace`: from a pasted failure to a test that is expected to fail until the bug is fixed."""

import json
import subprocess

import pytest

from projects import TESTCARVE

SHOP = {
    "shop/__init__.py": "",
    "shop/cart.py": """
        class Cart:
            def __init__(self):
                self.lines, self.notes, self.rebate = [], [], 0

            def add(self, line):
                self.lines.append(line)

            def note(self, text):
                self.notes.append(text)

            def grant(self, rebate):
                self.rebated = rebate

            def total(self):
                return total(self.lines) - self.rebate


        def total(lines):
            return sum(_unit_price(line) for line in lines)


        def _unit_price(line):
            return line["cents"] // line["count"]


        def sign(user, password, tags):
            return tags[len(user)] + password
    """,
    "app.py": """
        from shop.cart import Cart

        cart = Cart()
        for count in (3, 2, 0, 1):
            cart.note(f"adding {count}")
            cart.add({"cents": 600, "count": count})
        print(cart.total())
    """,
}
FIX = ("shop/cart.py", 'line["count"]', '(line["count"] or 1)')
TESTS = "tests/test_cart.py"

FROM_A_CONTAINER = """\
Traceback (most recent call last):
  File "/srv/app/nightly.py", line 9, in <module>
    total([{"cents": 5, "count": 1}, {"cents": 7, "count": 0}])
  File "/srv/app/shop/cart.py", line 119, in total
    return sum(_unit_price(line) for line in lines)
  File "/srv/app/shop/cart.py", line 123, in _unit_price
    return line["cents"] // line["count"]
           ~~~~~~~~~~~~~~^^~~~~~~~~~~~~~~
ZeroDivisionError: integer division or modulo by zero
"""


def paste(project, text, *options, status=0):
    project.write({"../outside/trace.txt": text.encode()})
    return project.json("generate", "--from-trace", "../outside/trace.txt", *options, status=status)


def test_a_recorded_crash_becomes_a_known_bug_that_speaks_up_once_it_is_fixed(each_project):
    project = each_project.write(SHOP)
    text = project.run("python", "app.py", status=1).stderr
    project.write({"../outside/trace.txt": text.encode()})

    shown = project.testcarve("generate", "--from-trace", "../outside/trace.txt", "--", "python", "app.py").stdout

    assert "frame 1    shop/cart.py::_unit_price, line 23: it is private" in shown
    assert "frame 2    shop/cart.py::total, line 19: tested here" in shown
    assert not (project.root / "tests").exists()
    paste(project, text, "--apply")
    written = project.read(TESTS)
    assert "raises=ZeroDivisionError" in written and 'reason="known bug: ZeroDivisionError in _unit_price"' in written
    assert 'total([{"cents": 600, "count": 0}])' in written
    again = paste(project, text, "--apply")
    assert again["files"] == [] and again["failures"][0]["status"] == "known"
    assert "1 xfailed" in project.hand_over().pytest().stdout
    with project.edited(*FIX):
        assert "XPASS(strict)" in project.pytest(status=1).stdout


@pytest.mark.slow
def test_a_chosen_frame_keeps_only_the_steps_that_matter_and_later_runs_leave_its_test_alone(project):
    text = project.write(SHOP).testcarve("record", "--", "python", "app.py", status=1).stderr

    assert "3  shop/cart.py::Cart.total" in paste(project, text, "--frame", "9", status=2)["error"]["message"]
    assert paste(project, text, "--frame", "1", status=1)["failures"][0]["frames"][0]["reason"] == "it is private"
    paste(project, text, "--frame", "shop/cart.py::Cart.total", "--apply")

    written = project.read(TESTS)
    assert written.count("cart.add(") == 1 and "note" not in written and "cart.total()" in written
    assert not [notice for notice in project.json("generate")["notices"] if "do not pass" in notice]
    update = project.json("update", "--apply")
    assert update["left_alone"] == [] and len(update["skipped"]) == 1
    with project.edited(*FIX):
        assert "take off the mark" in project.json("update", "--apply")["notices"][0]
    assert project.read(TESTS) == written


def test_literals_of_a_quoted_log_from_another_machine_are_enough(project):
    lines = enumerate(FROM_A_CONTAINER.splitlines())
    text = "\ufeffSee:\r\n" + "".join(f"> web-1 | 10:00:{n:02} \x1b[31m{line}\x1b[0m\r\n" for n, line in lines)
    project.write(SHOP | {"testcarve.toml": '[generate]\nframework = "unittest"'})

    command = [TESTCARVE, "generate", "--from-trace", "--apply", "--json"]
    done = subprocess.run(
        command, cwd=project.root, env=project.environment(), input=text.encode(), capture_output=True
    )

    assert json.loads(done.stdout)["failures"][0]["inputs"] == "text", done.stderr
    assert "@unittest.expectedFailure  # known bug: ZeroDivisionError in _unit_price" in project.read(TESTS)
    assert 'total([{"cents": 7, "count": 0}])' in project.read(TESTS)
    assert "expected failures=1" in project.run("python", "-m", "unittest").stderr
    with project.edited(*FIX):
        assert "unexpected successes=1" in project.run("python", "-m", "unittest", status=1).stderr


def test_locals_are_never_run_and_their_secrets_never_written(project):
    text = f"""\
Traceback (most recent call last):
  File "C:\\work\\shop\\cart.py", line 27, in sign
    return tags[len(user)] + password
    password = 'c0rrect-h0rse-9'
    tags = ['c0rrect-h0rse-9', 'b']
    user = 'ada'
    other = open({str(project.outside / "ran")!r}, 'w')
IndexError: list index out of range
"""
    report = paste(project.write(SHOP), text, "--apply")

    assert 'sign("ada", ' in project.read(TESTS)
    on_disk = b"".join(path.read_bytes() for path in project.root.rglob("*") if path.is_file())
    assert b"c0rrect" not in on_disk and "c0rrect" not in json.dumps(report)
    assert not (project.outside / "ran").exists()
    assert "1 xfailed" in project.pytest().stdout


OWN_TESTS = """
    import pytest
    from shop.cart import Cart

    @pytest.fixture
    def cart():
        cart = Cart()
        cart.add({"cents": 600, "count": 2})
        return cart

    @pytest.mark.parametrize("count", [1, 0])
    def test_counts(cart, count):
        cart.add({"cents": 50, "count": count})
        assert cart.total() > 0

    def test_rebate(cart):
        assert cart.total() == 300
        cart.grant(20)
        due = cart.total()
        assert due == 280

    def test_lines(cart):
        assert len(cart.lines) > 5
"""


@pytest.mark.parametrize("style", ["short", pytest.param("no", marks=pytest.mark.slow)])
@pytest.mark.slow
def test_failed_tests_are_run_again_for_their_inputs(project, style):
    project.write(SHOP | {"tests/test_own.py": OWN_TESTS, "pytest.ini": "[pytest]\npythonpath = ."})
    text = project.run("python", "-m", "pytest", f"--tb={style}", "-p", "no:cacheprovider", status=1).stdout

    crash, rebate, lines = paste(project, text, "--apply")["failures"]

    assert (crash["inputs"], rebate["inputs"]) == ("test run", "test run")
    assert "this test is its own reproduction" in lines["reason"]
    written = project.read(TESTS)
    assert 'total([{"cents": 50, "count": 0}])' in written
    assert "cart.grant(20)" in written and "assert cart.total() == 280" in written
    assert paste(project, text, "--apply")["files"] == []
    (project.root / "tests/test_own.py").unlink()
    assert "2 xfailed" in project.pytest().stdout
    with project.edited("shop/cart.py", "self.rebated", "self.rebate"):
        assert "1 failed, 1 xfailed" in project.pytest(status=1).stdout


def test_a_failed_test_does_nothing_outside_its_sandbox(project):
    tests = f"""
        import unittest
        from shop.cart import total

        class Totals(unittest.TestCase):
            def test_empty_line(self):
                with open({str(project.outside / "sent")!r}, "a") as file:
                    file.write("once")
                lines = [dict(cents=1, count=0)]
                total(lines)
    """
    project.write(SHOP | {"tests/__init__.py": "", "tests/test_own.py": tests})
    text = project.run("python", "-m", "unittest", status=1).stderr

    report = paste(project, text, status=1)

    assert (project.outside / "sent").read_text() == "once"
    assert "reaches outside the sandbox" in report["notices"][0]


@pytest.mark.parametrize(
    ("text", "status", "message"),
    [
        ("", 2, "is empty"),
        ("it broke\x00 again", 2, "has no Python traceback"),
        (FROM_A_CONTAINER.replace("total([", "total(rows + ["), 1, "testcarve record -- CMD"),
        (FROM_A_CONTAINER.replace("/srv/app/shop", "/venv/site-packages/other"), 1, "none of its frames"),
        (FROM_A_CONTAINER.replace('"count": 0', '"count": 4'), 1, "its replay does not raise"),
    ],
)
def test_a_text_that_gives_no_test_says_why(project, text, status, message):
    assert message in json.dumps(paste(project.write(SHOP), text, "--apply", status=status))
    assert not (project.root / "tests").exists()
