"""The buttons, menus and picks from which a recording or a preview starts."""

import subprocess
from textwrap import dedent

import pytest
from playwright.sync_api import expect

from debug_client import listening
from lsp_client import eventually
from projects import TESTCARVE

pytestmark = [pytest.mark.editor, pytest.mark.slow]

FEES = "lending/fees.py"
_SERVICE = """
    import itertools, time

    from lending.fees import late_fee

    if __name__ == "__main__":
        for days in itertools.cycle([1, 3, 30]):
            late_fee(days, 10)
            time.sleep(0.05)
"""
_EXAMPLE = """
    import unittest

    from lending.desk import Desk


    class DeskTests(unittest.TestCase):
        def test_starts_empty(self):
            self.assertEqual(Desk({}).available(), [])
"""


def generated(window, **answers):
    preview = window.webview(None)
    for field, option in answers.items():
        preview.locator(f"select[name={field}]").select_option(label=option)
    preview.get_by_role("button", name="Generate").click()
    expect(preview.get_by_text("verified in")).to_be_visible(timeout=180_000)
    return preview


def test_the_views_buttons_record_and_a_lens_and_two_menus_generate(lending, vscode):
    window = vscode(lending.write({"tests/test_desk.py": _EXAMPLE}))
    window.open(FEES)
    window.status("testcarve:").click()
    window.title_button("Flows", "Start Recording")
    window.press("record what this project's functions", "Record")
    window.press("recording. Start your program", "New Terminal")
    window.type_in_terminal("python app.py")
    expect(window.status("Recording")).to_contain_text("16 calls")
    window.title_button("Flows", "Stop Recording")
    expect(window.status("Recording")).to_have_count(0)
    window.command("testcarve: Start Recording")  # and it does not ask again
    expect(window.status("Recording")).to_contain_text("0 calls")
    window.command("testcarve: Stop Recording")
    expect(window.status("Recording")).to_have_count(0)
    window.command("Notifications: Clear All Notifications")
    window.command("View: Toggle Panel Visibility")

    window.lens("Generate test (seen 3 times)").click()
    preview = generated(window, like="tests/test_desk.py")
    expect(preview.locator(".diff")).to_contain_text("tests/test_fees.py")
    expect(preview.locator(".diff")).to_contain_text("self.assertEqual(late_fee(")
    window.close("Generate Tests")

    window.menu(window.code("def late_fee"), "testcarve$", "Generate Tests")
    expect(window.webview(None).get_by_role("heading")).to_have_text(f"Tests for {FEES}::late_fee")
    generated(window, destination="An existing file").get_by_role("button", name="Apply").click()
    eventually(lambda: "late_fee(" in lending.read("tests/test_desk.py"))
    assert "def test_starts_empty" in lending.read("tests/test_desk.py")
    window.close("Generate Tests")
    window.command("testcarve: Undo the Last Generated Tests")
    eventually(lambda: lending.read("tests/test_desk.py"), dedent(_EXAMPLE).lstrip())

    window.command("View: Show Explorer")
    window.menu(window.row("catalog.py"), "Generate Tests")
    expect(window.webview(None).get_by_role("heading")).to_have_text("Tests for lending/catalog.py")


def test_a_running_process_and_a_debuggers_port_are_picked(lending, vscode):
    hook = lending.json("record", "--print-hook")["hook"]
    lending.write({"service.py": _SERVICE, "hooked.py": hook + dedent(_SERVICE)})
    window = vscode(lending)
    window.open(FEES)
    expect(window.lens("Protection unknown")).to_be_visible()
    recording = window.status("Recording late_fee")

    with subprocess.Popen([lending.python, "hooked.py"], cwd=lending.root, env=lending.environment()) as process:
        try:
            window.menu(window.code("def late_fee"), "testcarve$", "Record This Function")
            window.choose("A running process")
            window.choose(f"{process.pid} · in this project")
            window.press("record what this project's functions", "Record")
            expect(recording).not_to_contain_text(": 0 calls")
            recording.click()
            expect(generated(window).locator(".diff")).to_contain_text("late_fee(")
            assert process.poll() is None
        finally:
            process.kill()
    window.close("Generate Tests")

    with listening(lending, "service.py") as (process, port):
        window.menu(window.code("def late_fee"), "testcarve$", "Record This Function")
        window.choose("A remote host and port")
        window.answer("The host and port", f"127.0.0.1:{port}")
        expect(recording).not_to_contain_text(": 0 calls")
        recording.click()
        expect(generated(window).locator(".diff")).to_contain_text("late_fee(")
        assert process.poll() is None


def test_a_breakpoints_condition_chooses_the_calls(lending, vscode):
    window = vscode(lending.write({".vscode/settings.json": '{"debug.allowBreakpointsEverywhere": true}'}))
    window.open(FEES)
    expect(window.lens("Protection unknown")).to_be_visible()
    window.go_to(13)
    window.command("Debug: Add Conditional Breakpoint")
    window.page.locator(".breakpoint-widget .view-lines").click()
    window.page.keyboard.type("days_late > 10", delay=30)
    expect(window.page.locator(".breakpoint-widget")).to_contain_text("> 10")
    window.page.keyboard.press("Enter")

    window.command("testcarve: Record the Calls That Pass a Breakpoint")
    window.choose("when days_late > 10")
    window.choose("Whatever I start next")
    window.press("record what this project's functions", "Record")
    window.press("recording. Start your program", "New Terminal")
    window.type_in_terminal("python app.py")
    expect(window.status("Recording")).not_to_contain_text(": 0 calls")
    window.status("Recording").click()

    diff = generated(window).locator(".diff")
    expect(diff).to_contain_text("late_fee(30,")
    expect(diff).not_to_contain_text("late_fee(3,")


def test_the_executable_is_found_among_nodes_programs_or_by_its_whole_path(lending, vscode):
    def wrapped(path):
        mark = lending.outside / path.replace("/", "-")
        lending.write({path: f'#!/bin/sh\n: > "{mark}"\nexec "{TESTCARVE}" "$@"\n'})
        (lending.root / path).chmod(0o755)
        return mark

    above, named = wrapped("../node_modules/.bin/testcarve"), wrapped("../outside/own tool")
    window = vscode(lending)
    expect(window.status("testcarve:")).to_contain_text("protected")
    assert (above.exists(), named.exists()) == (True, False)

    window.configure(executable=str(lending.outside / "own tool"))

    eventually(named.exists)
    expect(window.status("testcarve:")).to_contain_text("protected")
