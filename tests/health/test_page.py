"""The dashboard and the HTML report, in headless Chromium."""

import re

from playwright.sync_api import expect

from stored_runs import CART, MARKUP, cart_coverage, known, store_every_standing, store_run
from testcarve.dashboard.page import standalone_page
from testcarve.health.history import Period
from testcarve.health.protection import protection_by_file
from testcarve.model.protection import FunctionVerdict, Gap
from testcarve.model.suite import STANDINGS
from testcarve.workflows import reporting


def test_the_page_fills_in_by_itself_and_asks_no_other_host(project, dashboard, page):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(dashboard.url)
    expect(page.locator("#headline")).to_contain_text("testcarve test --coverage --memory")

    store_every_standing(project)

    expect(page.locator("#outcomes li b")).to_have_text(["1"] * len(STANDINGS))
    assert set(page.locator("#outcomes .key").all_inner_texts()) == set(STANDINGS)
    colours = page.locator("#outcomes .meter i").evaluate_all("all => all.map(i => getComputedStyle(i).background)")
    assert len(set(colours)) == len(STANDINGS)
    expect(page.get_by_role("img", name="66.6% of lines, 50.0% of branches")).to_be_visible()
    expect(page.locator("#slowest li").first).to_contain_text("3.0 s")
    expect(page.locator("#hungriest li").first).to_contain_text("5.0 MiB")
    expect(page.locator("#flaky li")).to_contain_text("3 passed, 1 failed")
    expect(page.locator("#coverage-history .dot")).to_have_count(4)

    store_run(project, ending="broken", problem="pytest is not installed")

    expect(page.locator(".headline.broken")).to_contain_text("pytest is not installed")
    expect(page.locator("#outcome-history .column").last.locator(".flag.broken")).to_be_visible()
    assert [url for url in asked if not url.startswith(f"http://127.0.0.1:{dashboard.port}/")] == []

    dashboard.process.terminate()

    expect(page.get_by_role("alert")).to_contain_text("The dashboard does not answer")


def test_it_works_by_keyboard_in_light_and_dark(project, dashboard, page):
    def tab_to(locator):
        for _ in range(30):
            page.keyboard.press("Tab")
            if locator.evaluate("element => element === document.activeElement"):
                return
        raise AssertionError(f"Tab never reaches {locator}")

    store_every_standing(project)
    page.emulate_media(color_scheme="dark")
    page.goto(dashboard.url)
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 16, 22)")
    tab_to(page.get_by_role("button", name="Dark theme"))
    page.keyboard.press("Enter")
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 249)")

    failure = page.locator("summary", has_text="test_wrong")
    tab_to(failure)
    page.keyboard.press("Enter")
    store_run(project, known("test_also", "failed"))
    expect(page.locator("#failing")).to_contain_text("test_also")
    expect(failure).to_be_focused()
    expect(page.get_by_text("the traceback")).to_be_visible()

    tab_to(page.get_by_role("slider", name="Outcomes by run"))
    page.keyboard.press("Home")
    expect(page.locator("#outcome-history .readout")).to_have_text("Run 1 full, passed · 1 passed")

    tab_to(page.get_by_role("button", name="cart.py"))
    page.keyboard.press("Enter")
    expect(page.locator(".line.missed .number")).to_have_text(["4", "6"])
    expect(page.locator(".line.partial")).to_contain_text("never went to line 4")
    assert page.locator(".line .text").all_text_contents() == CART.splitlines()

    project.write({"cart.py": f"import os\n{CART}"})
    expect(page.get_by_role("dialog")).to_contain_text("has changed since its coverage was measured")
    expect(page.locator(".line.missed")).to_have_count(0)
    page.keyboard.press("Escape")
    expect(page.locator("#files")).to_contain_text("coverage of an older text")
    expect(page.get_by_role("button", name="cart.py")).to_be_focused()


def test_the_html_report_is_one_file_in_which_names_and_errors_stay_text(project, page):
    test = known(MARKUP, "failed", error=MARKUP, detail=MARKUP, seconds=1, peak_bytes=1, passes=1, failures=1)
    store_run(project, test, coverage=[cart_coverage(project)], problem=MARKUP)
    project.testcarve("report", "--output", "health.html")
    asked = []
    page.on("request", lambda request: asked.append(request.url))

    page.goto((project.root / "health.html").as_uri())

    expect(page.locator(".named b", has_text="onerror")).to_have_text([MARKUP] * 4)
    expect(page.locator(".headline pre, .error, .failure pre")).to_have_text([MARKUP] * 3)
    expect(page.locator("#files")).to_contain_text("4-6")
    expect(page.locator("img")).to_have_count(0)
    expect(page.get_by_role("button", name=re.compile("Run|cart.py"))).to_have_count(0)
    assert len(asked) == 1
    assert "sum(prices)" not in project.read("health.html")


def test_protection_is_shown_for_each_file_with_the_gaps(project, page):
    store_run(project, known("test_a"), coverage=[cart_coverage(project)])
    functions = [
        FunctionVerdict("cart.py::total", 1, "protected", "Protected by 1 test"),
        FunctionVerdict("tax.py::rate", 1, "uncertain", "1 known test · protection uncertain"),
        FunctionVerdict("tax.py::due", 5, "unreached", "No test reaches this symbol"),
    ]
    gap = Gap("tax.py::due", 5, 1200, "unreached", "high", "no test reaches it", "testcarve generate tax.py::due")
    overview = reporting.overview(project.root, 5, Period())

    page.set_content(standalone_page(overview, protection_by_file(functions, [gap])))

    expect(page.locator("#protection li b")).to_have_text(["1", "1", "1", "0"])
    expect(page.locator("#gaps td")).to_have_text(["duetax.py", "1,200", "high", gap.reason, gap.command])
    expect(page.locator("#files .path")).to_have_text(["cart.py", "tax.py"])
    page.get_by_label("Sort files").select_option("unprotected functions")
    expect(page.locator("#files .path")).to_have_text(["tax.py", "cart.py"])
    page.get_by_label("Filter files").fill("TAX")
    expect(page.locator("#files").get_by_role("img")).to_have_accessible_name("1 uncertain, 1 unreached")


def test_a_long_list_of_files_is_shown_whole_on_request(project, page):
    store_run(project, known("test_a"), coverage=[cart_coverage(project, path=f"m{n}.py") for n in range(101)])
    page.set_content(standalone_page(reporting.overview(project.root, 5, Period()), protection_by_file([], [])))
    expect(page.locator("#files .path")).to_have_count(100)

    page.get_by_role("button", name="Show all 101 files").click()

    expect(page.locator("#files .path")).to_have_count(101)
