"""A real suite, run from the dashboard's buttons and from a terminal."""

import time

import pytest
from playwright.sync_api import expect

from stored_runs import CART

TESTS = """
    import os
    import time

    from cart import total

    def test_sum():
        assert total([1, 2]) == 3

    def test_many():
        assert total([1] * 500_000) == 500_000

    def test_waits_when_told_to():
        if os.path.exists("../outside/wait"):
            open("../outside/waiting", "w").close()
            time.sleep(60)
"""


@pytest.fixture
def shop(project):
    return project.write({"cart.py": CART, "conftest.py": "", "tests/test_cart.py": TESTS})


def press(page, name):
    page.get_by_role("button", name=name).click()


@pytest.mark.slow
def test_runs_from_the_page_and_from_a_terminal_make_one_picture(shop, dashboard, page):
    page.goto(dashboard.url)

    press(page, "Run all tests")

    expect(page.locator(".headline.passing")).to_contain_text("3 passed")
    expect(page.get_by_role("img", name="66.6% of lines, 50.0% of branches")).to_be_visible()
    expect(page.locator("#hungriest li").first).to_contain_text("test_many")

    shop.write({"cart.py": CART.replace("sum(prices)", "len(prices)")})
    shop.testcarve("test", "--", "tests/test_cart.py::test_sum", status=1)

    expect(page.locator("#failing summary")).to_contain_text("assert 2 == 3")
    expect(page.locator("#outcomes")).to_contain_text("3 in the suite")

    shop.write({"cart.py": CART})
    press(page, "Run affected")

    expect(page.locator(".headline.passing")).to_contain_text("Run 3 · affected")
    assert [run["ending"] for run in shop.json("history")["runs"]] == ["passed", "failed", "passed"]


@pytest.mark.parametrize("by", ["the button", pytest.param("stopping the dashboard", marks=pytest.mark.slow)])
def test_a_run_is_cancelled(shop, dashboard, page, by):
    shop.write({"../outside/wait": ""})
    page.goto(dashboard.url)
    press(page, "Run all tests")
    expect(page.get_by_role("button", name="Run affected")).to_be_disabled()
    deadline = time.monotonic() + 60
    while not (shop.outside / "waiting").exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)

    if by == "the button":
        press(page, "Cancel")
        expect(page.locator(".headline.cancelled")).to_be_visible()
        expect(page.get_by_role("button", name="Run affected")).to_be_enabled()
    else:
        dashboard.process.terminate()
        dashboard.process.wait(30)

    assert shop.json("status")["state"] == "cancelled"


def test_a_run_that_cannot_start_says_why(shop, dashboard, page):
    shop.write({"testcarve.toml": "not toml"})
    page.goto(dashboard.url)

    press(page, "Run all tests")

    expect(page.get_by_role("alert")).to_contain_text("testcarve.toml")
