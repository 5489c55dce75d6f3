"""The packaged extension in a real VS Code. The screenshots go to .cache/screenshots."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect

import shop
from lsp_client import eventually
from projects import TESTCARVE

pytestmark = pytest.mark.editor

_NODE_PROGRAM = """
    function greet(name, password) {
      const markup = "<img src=x onerror=alert(1)> $(bug)";
      debugger;
      return [markup, name, password];
    }
    greet("Ada", ["7", "horse", "battery"].join("-"));
"""


def start_recording(window):
    window.command("testcarve: Start Recording")
    window.press("record what this project's functions", "Record")
    expect(window.status("Recording")).to_contain_text("0 calls")


def test_from_a_recording_to_protection_and_on_to_red(lending, vscode):
    window = vscode(lending)
    expect(window.status("testcarve:")).to_contain_text("0/6 protected")
    window.open("lending/fees.py")
    expect(window.lens("Protection unknown")).to_be_visible()
    window.status("testcarve:").click()
    expect(window.status("Recording")).to_have_count(0)

    start_recording(window)
    window.press("recording. Start your program", "New Terminal")
    window.type_in_terminal("python app.py")
    expect(window.status("Recording")).to_contain_text(re.compile(r"\d\d calls"))
    expect(window.lens("Generate test (seen 3 times)")).to_be_visible()
    window.photograph("recording")
    window.status("Recording").click()
    expect(window.notice("recorded")).to_be_visible()
    expect(window.status("Recording")).to_have_count(0)
    window.command("View: Toggle Panel Visibility")

    flow = window.row("app.py")
    expect(flow).to_contain_text("confidence")
    flow.hover()
    flow.get_by_role("button", name="Generate Tests").click()
    preview = window.webview(None)
    expect(preview.get_by_label("Test root")).to_have_value("tests")
    window.photograph("form")
    preview.get_by_role("button", name="Generate").click()
    expect(preview.get_by_text("verified in")).to_be_visible(timeout=180_000)
    preview.locator("article", has_text="raises").get_by_role("checkbox").uncheck()
    expect(preview.locator(".diff")).not_to_contain_text("UnavailableError")
    preview.get_by_role("button", name="Run", exact=True).click()
    expect(preview.get_by_text("passed in a scratch copy")).to_be_visible()
    preview.locator("article").last.scroll_into_view_if_needed()
    window.photograph("preview")
    assert not (lending.root / "tests").exists()
    preview.get_by_role("button", name="Apply").click()
    preview.get_by_role("button", name="Undo").click()
    expect(preview.get_by_text("Undone")).to_be_visible()
    assert not (lending.root / "tests").exists()
    preview.get_by_role("button", name="Apply").click()
    preview.get_by_role("button", name="Run in the project").click()
    expect(window.status("testcarve:")).to_contain_text("passing")
    assert "UnavailableError" not in lending.read("tests/test_desk.py")

    window.close("Generate Tests")
    expect(window.lens("Protected by")).to_be_visible()
    expect(window.webview("webviewView").locator("#headline")).to_contain_text("pass")
    window.code("late_fee").hover(position={"x": 60, "y": 8})
    expect(window.page.locator(".monaco-hover:visible")).to_contain_text("Risk:")
    window.photograph("protected")

    line = lending.read("lending/fees.py").splitlines().index('        return Decimal("0.00")') + 1
    window.replace_line(line, '        return Decimal("0.25")')
    expect(window.lens("not saved yet")).to_be_visible()
    window.command("testcarve: Run Affected Tests")
    expect(window.status("testcarve:")).to_contain_text("failing")
    expect(window.status("testcarve:")).to_have_class(re.compile("error-kind"))
    expect(window.row("Failing")).to_be_visible()
    expect(window.webview("webviewView").locator("#headline")).to_contain_text("fail")
    window.photograph("failing")
    window.command("Testing: Focus on Test Explorer View")
    expect(window.page.locator(".test-explorer .codicon-testing-failed-icon").first).to_be_visible()
    window.page.locator(".test-explorer .monaco-list-row", has_text="test_desk.py").click()
    expect(window.page.locator(".test-explorer")).to_contain_text("cached pass")
    window.photograph("red")


def test_a_stop_of_the_built_in_debugger_and_a_test_task_are_kept(lending, vscode):
    launch = {"type": "node", "request": "launch", "name": "Greet", "program": "${workspaceFolder}/greet.js"}
    task = {"label": "checks", "type": "shell", "command": "python app.py; exit 4", "group": "test"}
    lending.write({"greet.js": _NODE_PROGRAM + '    require("child_process").execSync("python app.py");\n'})
    lending.write({".vscode/launch.json": json.dumps({"configurations": [launch]})})
    lending.write({".vscode/tasks.json": json.dumps({"version": "2.0.0", "tasks": [task]})})
    window = vscode(lending)
    expect(window.status("testcarve:")).to_contain_text("protected")
    start_recording(window)

    window.command("Debug: Start Debugging")
    (stop,) = eventually(lambda: lending.records("stop"))
    window.command("Debug: Continue")
    expect(window.status("Recording")).to_contain_text("16 calls")
    window.command("Tasks: Run Test Task")
    window.choose("checks")
    window.status("testcarve:").click()

    expect(window.row("checks")).to_contain_text("exit 4")
    expect(window.status("Recording")).to_contain_text("32 calls")
    window.row("Greet").click()
    window.row("at greet.js:3").locator(".monaco-tl-twistie").click()
    expect(window.row("markup")).to_contain_text("<img src=x onerror=alert(1)> $(bug)")
    expect(window.row("password")).not_to_contain_text("horse")
    assert "horse" not in json.dumps(stop)
    window.photograph("debugger")


def test_two_roots_have_their_own_executables_settings_and_verdicts(project, vscode, tmp_path):
    for name in ("north", "south"):
        project.write({f"{name}/{path}": text for path, text in shop.files().items()} | {f"{name}/pyproject.toml": ""})
    test = "from shop.prices import label\n\n\ndef test_label():\n    assert label('a') == 'A'\n"
    project.write({"north/test_prices.py": test, "south/.vscode/settings.json": '{"testcarve.executable": "bin/gone"}'})
    (project.root / ".venv" / "bin").mkdir(parents=True)
    (project.root / ".venv" / "bin" / "testcarve").symlink_to(TESTCARVE)
    (project.root / ".git").rename(tmp_path / "git")
    project.write({"both.code-workspace": json.dumps({"folders": [{"path": "north"}, {"path": "south"}]})})

    window = vscode(project, project.root / "both.code-workspace")

    expect(window.notice("cannot start in south")).to_contain_text("bin/gone, which is no file. Correct it")
    expect(window.status("south:")).to_contain_text("cannot start")
    window.open("north/shop/prices.py")
    window.command("testcarve: Run Affected Tests")
    expect(window.status("north:")).to_contain_text("1 passing")
    expect(window.lens("No test reaches this symbol")).to_be_visible()
    window.command("testcarve: Show Output")
    expect(window.page.locator(".panel .view-lines")).to_contain_text(".venv/bin/testcarve")
    window.command("View: Toggle Panel Visibility")

    old = project.write({"south/bin/old": "#!/bin/sh\necho '{\"protocol\": 0}'\n"}).root / "south" / "bin" / "old"
    old.chmod(0o755)
    project.write({"south/.vscode/settings.json": '{"testcarve.executable": "bin/old"}'})
    expect(window.notice("speaks protocol 0")).to_contain_text("Update it")
    project.write({"south/.vscode/settings.json": '{"testcarve.executable": "testcarve"}'})
    expect(window.status("south:")).to_contain_text("0/5 protected")
    window.open("south/shop/prices.py")
    expect(window.lens("Protection unknown")).to_have_count(2)
    expect(window.lens("No test reaches this symbol")).to_have_count(0)
    window.photograph("two-roots")
    project.write({"south/.vscode/settings.json": '{"testcarve.lenses": false}'})
    expect(window.lens("Protection unknown")).to_have_count(0)


def test_nothing_runs_in_restricted_mode_until_the_folder_is_trusted(lending, vscode):
    mark, own = lending.outside / "ran", lending.root / ".venv" / "bin" / "testcarve"
    lending.write({".venv/bin/testcarve": f'#!/bin/sh\n{shutil.which("touch")} "{mark}"\nexec "{TESTCARVE}" "$@"\n'})
    own.chmod(0o755)
    window = vscode(lending, is_trusted=False)
    expect(window.status("testcarve:")).to_contain_text("off in Restricted Mode")
    window.open("lending/fees.py")
    window.command("testcarve: Refresh")

    window.status("testcarve:").click()

    dialog = window.page.locator(".monaco-dialog-box")
    expect(dialog).to_contain_text("It runs the project's code")
    window.photograph("restricted")
    assert not mark.exists()
    assert not (lending.root / ".testcarve").exists()
    dialog.get_by_role("button", name="Manage Workspace Trust").click()
    window.page.get_by_role("button", name="Trust", exact=True).click()
    expect(window.status("testcarve:")).to_contain_text("protected")
    assert mark.exists()


@pytest.mark.slow
def test_a_function_and_a_breakpoint_are_recorded_through_a_launch(lending, vscode):
    launch = {"type": "node", "request": "launch", "name": "The desk", "program": "${workspaceFolder}/start.js"}
    lending.write({"start.js": 'require("child_process").execSync("python app.py");\n'})
    window = vscode(lending.write({".vscode/launch.json": json.dumps({"configurations": [launch]})}))
    window.open("lending/fees.py")
    expect(window.lens("Protection unknown")).to_be_visible()
    window.go_to(11)

    window.command("testcarve: Record This Function")
    window.choose("The desk")
    window.press("record what this project's functions", "Record")
    expect(window.status("Recording late_fee")).to_contain_text("3 calls · Stop and generate")
    window.status("Recording late_fee").click()
    expect(window.webview(None).get_by_role("heading")).to_have_text("Tests for lending/fees.py::late_fee")
    window.close("Generate Tests")

    window.page.locator(".line-numbers", has_text="13").click(button="right")
    window.page.get_by_role("menuitem", name="Record the Calls That Pass").click(delay=300)
    window.choose("The desk")
    expect(window.status("Recording calls through lending/fees.py:13")).to_contain_text("4 calls")  # with callers


@pytest.mark.slow
def test_a_failure_leads_to_its_frames_its_impact_and_a_report(lending, vscode):
    test = "from lending.fees import late_fee\n\n\ndef test_no_days():\n    assert late_fee(None, 5) == 0\n"
    lending.write({"test_fees.py": test, ".vscode/settings.json": '{"testcarve.missedLines": true}'})
    window = vscode(lending)
    window.open("lending/fees.py")
    expect(window.lens("1 known test")).to_be_visible()

    window.command("Test: Run All Tests")
    expect(window.status("testcarve:")).to_contain_text("1 failing")
    window.open("test_fees.py")
    window.page.locator(".test-error-content-widget").click()
    window.page.get_by_text("Generate a Test from a Frame").first.click()
    window.choose("late_fee")
    expect(window.webview(None).get_by_text("Reproduced the TypeError")).to_be_visible(timeout=180_000)
    window.photograph("frame")
    window.command("View: Close All Editors")

    window.open("lending/fees.py")
    expect(window.page.locator(".view-overlays [class*='TextEditorDecorationType']")).to_have_count(3)
    window.replace_line(13, "    return deposit")
    window.command("testcarve: Show the Impact of the Current Change")
    expect(window.webview(None).get_by_role("heading").first).to_contain_text("Impact of")
    window.photograph("impact")
    window.webview(None).get_by_role("link", name="test_no_days").first.click()
    expect(window.page.locator(".tab.active", has_text="test_fees.py")).to_be_visible()

    window.command("testcarve: Export a Report")
    window.choose("Markdown")
    window.page.get_by_role("button", name="OK", exact=True).click()
    expect(window.notice("wrote testcarve-report.md")).to_be_visible()
    assert "test_no_days" in lending.read("testcarve-report.md")
