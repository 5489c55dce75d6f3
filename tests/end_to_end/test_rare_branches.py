"""A branch that comes once, long after its function was sampled."""

import json

import pytest

SOURCE = """
    def postage(grams):
        if grams == 150_000:
            return 9900
        return 490


    def kind_of_top(stack):
        if stack.pop() == "joker":
            return "wild"
        return "plain"
"""

DRIVER = """
    import cards

    for n in range(200_000):
        cards.postage(n)
        cards.kind_of_top(["ace", "joker" if n == 170_000 else "two"])
"""


@pytest.mark.slow
def test_it_is_tested_or_else_reported_and_awaited_by_the_next_recording(project):
    first = project.write({"cards.py": SOURCE}).carve(DRIVER)

    assert not project.misses("cards.py", ("9900", "990"))
    # By the time that branch fired, the joker had left the stack.
    assert first["lost_branches"] == ["cards.py:8"]
    assert project.misses("cards.py", ('"wild"', '"tame"'))

    second = project.carve(DRIVER)

    assert second["lost_branches"] == []
    assert not project.misses("cards.py", ('"wild"', '"tame"'))


OUTSIDE = """
    import os
    import random
    from datetime import date


    def due(kind):
        if kind == "rare":
            return date.today().toordinal() + 30
        return 0


    def backoff(kind):
        if kind == "rare":
            return 4000 + random.randint(0, 1000)
        return 2


    def unit(kind):
        if kind == "rare":
            return os.environ.get("UNIT", "K") + "!"
        return ""


    def price(amount):
        currency = os.environ.get("CURRENCY", "EUR")
        if amount < 0:
            return f"refund in {currency}"
        return currency


    def offset(kind):
        if kind == "rare":
            with open("offset.txt") as file:
                return int(file.read()) * 7
        return 0
"""


LOOP = """
    from sensors import *

    def main():
        for n in range(60_000):
            kind = "rare" if n == 59_000 else "usual"
            due(kind), backoff(kind), unit(kind), price(-1 if kind == "rare" else n), offset(kind)
"""


@pytest.mark.parametrize("loop", ["loop.py", "../outside/loop.py"])
@pytest.mark.slow
def test_what_it_asks_of_the_outside_is_pinned(each_project, loop):
    project = each_project.write({"sensors.py": OUTSIDE, loop: LOOP, "../outside/offset.txt": "6"})
    driver = "import os, loop\nos.chdir('../outside')\nloop.main()"

    report = project.carve(driver, "sensors.py", UNIT="F", CURRENCY="NOK")

    assert [test["recording"] for test in report["tests"]].count("late") == 5
    assert report["untested_branches"] == []
    project.hand_over().pytest(UNIT="C", CURRENCY="SEK")
    assert not project.misses(
        "sensors.py", ("+ 30", "+ 31"), ("4000", "4001"), ('"UNIT"', '"UNITS"'), ("refund", "debt"), ("* 7", "* 8")
    )


@pytest.mark.slow
def test_an_answer_that_was_not_recorded_is_not_made_up(project):
    source = """
        def route(reading, pager):
            if reading > 9000:
                return f"ticket-{pager.page(reading)}"
            return "fine"
    """
    driver = """
        from alerts import route

        class Pager:
            def page(self, reading):
                return 41

        pager = Pager()
        for n in range(60_000):
            route(9500 if n == 59_000 else n % 100, pager)
    """

    assert project.write({"alerts.py": source}).carve(driver)["lost_branches"] == ["alerts.py:2"]
    assert "ticket" not in project.read("tests/test_alerts.py")

    assert project.carve(driver)["untested_branches"] == []
    assert '"ticket-41"' in project.read("tests/test_alerts.py")


def awaited_by_recordings(project):
    files = sorted((project.root / ".testcarve" / "traces").glob("*/recorder.json"))
    return [list(json.loads(file.read_text())["armed"]) for file in files]


@pytest.mark.slow
def test_only_one_recording_waits_for_a_branch_that_does_not_come_again(project):
    project.write({"cards.py": SOURCE}).carve(DRIVER)
    without_it = DRIVER.replace("170_000", "-1").replace("200_000", "10")

    second = project.carve(without_it)
    project.carve(without_it)

    assert (second["lost_branches"], second["untested_branches"]) == ([], ["cards.py:8"])
    assert awaited_by_recordings(project) == [[], ["cards.py::kind_of_top"], []]


@pytest.mark.slow
def test_no_recording_waits_for_a_function_that_no_test_can_call(project):
    project.write({"sums.py": "double = lambda n: 2 * n if n >= 0 else 0\ndef half(n):\n    return n / 2\n"})
    project.write({"../outside/run.py": "from sums import *\nhalf(4), [double(n) for n in range(60_000, -2, -1)]"})

    for _ in range(2):
        shown = project.testcarve("generate", "--", "python", "../outside/run.py", PYTHONPATH=str(project.root)).stdout

    assert "sums.py::<lambda>: it is anonymous" in shown
    assert "untested   branches at sums.py:1" in shown
    assert awaited_by_recordings(project) == [[], []]
