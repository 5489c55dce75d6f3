"""What the Testing view, the sidebar and the reports show of a suite."""

import pytest
from playwright.sync_api import expect

from lsp_client import eventually

pytestmark = [pytest.mark.editor, pytest.mark.slow]

_FEES = """
    import pytest

    from lending.fees import late_fee


    @pytest.mark.parametrize("days", [1, 2])
    def test_grace(days):
        assert late_fee(days, 5) == 0
"""
_DESK = """
    from lending.desk import Desk


    def test_empty():
        assert Desk({}).available() == []
"""
_TROUBLE = """
    import os, time

    import pytest


    def test_wrong():
        assert 1 == 2


    @pytest.mark.skip
    def test_left_out():
        pass


    def test_hangs():
        time.sleep(600)


    def test_dies():
        os._exit(0)


    def test_behind():
        pass
"""
_WAITING = """
    import pathlib, time


    def test_waits():
        pathlib.Path("../outside/waiting").touch()
        time.sleep(600)
"""


def listed(window, name):
    return window.page.locator(".test-explorer .monaco-list-row", has_text=name)


def show_tests(window, *parents):
    window.command("Testing: Focus on Test Explorer View")
    for name in parents:
        listed(window, name).locator(".monaco-tl-twistie.collapsible").wait_for()
        if listed(window, name).get_attribute("aria-expanded") == "false":
            listed(window, name).locator(".monaco-tl-twistie").click()


def test_the_seven_outcomes_are_kept_apart(lending, vscode):
    lending.write({"test_a.py": _FEES, "test_b.py": _DESK, "testcarve.toml": "[test]\ntimeout = 3\n"})
    window = vscode(lending)
    window.open("lending/fees.py")
    expect(window.lens("known test")).to_be_visible()
    window.command("testcarve: Run Affected Tests")
    expect(window.status("testcarve:")).to_contain_text("3 passing")
    lending.write({"test_b.py": _DESK.replace("== []", "== list()"), "test_c.py": _TROUBLE})

    window.command("testcarve: Run Affected Tests")

    expect(window.status("testcarve:")).to_contain_text("failing")
    show_tests(window, "test_a.py", "test_grace", "test_b.py", "test_c.py")
    for name, words, icon in [
        ("[1]", "cached pass", "skipped"),
        ("test_empty", "passed", "passed"),
        ("test_wrong", "failed", "failed"),
        ("test_left_out", "skipped", "skipped"),
        ("test_hangs", "timed out", "error"),
        ("test_dies", "infrastructure error", "error"),
        ("test_behind", "cancelled", "skipped"),
    ]:
        expect(listed(window, name)).to_contain_text(words)
        expect(listed(window, name).locator(f".computed-state.codicon-testing-{icon}-icon")).to_be_visible()
    expect(listed(window, "test_grace").first).not_to_contain_text("to run")
    window.photograph("outcomes")
    listed(window, "[2]").hover()
    listed(window, "[2]").get_by_role("button", name="Run Test").click()
    expect(listed(window, "[2]").locator(".computed-state.codicon-testing-passed-icon")).to_be_visible()


def test_a_files_tests_an_explanation_the_history_and_a_cancelled_run(lending, vscode):
    window = vscode(lending.write({"test_fees.py": _FEES, "test_desk.py": _DESK}))
    window.open("lending/fees.py")
    window.status("testcarve:").click()
    window.title_button("Failing, Slow and Hungry", "Take a Snapshot")
    expect(window.status("testcarve:")).to_contain_text("3 passing")
    expect(window.row("Slowest")).to_contain_text("3")
    window.configure(slowTests=1)
    expect(window.row("Slowest")).to_contain_text("1")

    window.replace_line(12, '        return Decimal("0")')
    window.command("testcarve: Run Affected Tests for This File")
    expect(window.status("Ran:")).to_contain_text("2 passed")
    window.title_button("Failing, Slow and Hungry", "Take a Snapshot")
    for card in ("#outcome-history", "#coverage-history"):
        expect(window.webview("webviewView").locator(f"{card} .column").nth(1)).to_be_visible()
    window.webview("webviewView").locator("#coverage-history").scroll_into_view_if_needed()
    window.photograph("history")

    window.go_to(11)
    window.command("testcarve: Explain at Cursor")
    expect(window.webview(None).get_by_role("heading").first).to_contain_text("late_fee")
    expect(window.webview(None).get_by_role("link", name="test_grace").first).to_be_visible()
    window.photograph("explain")

    lending.write({"test_waits.py": _WAITING})
    window.title_button("Failing, Slow and Hungry", "Run Affected Tests")
    eventually((lending.outside / "waiting").exists)
    window.command("testcarve: Cancel the Run")
    expect(window.status("Ran:")).to_contain_text("1 cancelled")
