"""Asking a model from a real VS Code."""

import json

import pytest
from playwright.sync_api import expect

from scripted_model import fix, rewrites, scripted, tests

pytestmark = [pytest.mark.editor, pytest.mark.slow]

_TEST = "def test_{}():\n    assert late_fee({}, Decimal(5)) == Decimal('{}')\n"
_REPLY = tests(_TEST.format("grace", 2, "0.00"), _TEST.format("late", 3, "1.50"))
_CHECK = "    assert late_fee(3, Decimal(5)) == Decimal('{}')\n"
_MANIFEST = {
    "name": "scripted",
    "publisher": "tests",
    "version": "1.0.0",
    "engines": {"vscode": "^1.104.0"},
    "main": "main.js",
    "activationEvents": ["onStartupFinished"],
    "contributes": {"languageModelChatProviders": [{"vendor": "scripted", "displayName": "Scripted"}]},
}
_PROVIDER = """
    const vscode = require("vscode");
    const about = { id: "one", name: "Scripted One", family: "s", version: "1" };
    exports.activate = () => vscode.lm.registerLanguageModelChatProvider("scripted", {
      provideLanguageModelChatInformation: () => [{ ...about, maxInputTokens: 9999, capabilities: {} }],
      provideTokenCount: async () => 1,
      async provideLanguageModelChatResponse(model, messages, options, progress) {
        require("fs").appendFileSync(%s, "asked\\n");
        progress.report(new vscode.LanguageModelTextPart(%s));
      },
    });
"""


def test_suggestions_come_back_as_notes_and_go_to_the_right_file(lending, vscode):
    window = vscode(lending, PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring")
    window.open("lending/fees.py")
    expect(window.lens("Protection unknown")).to_be_visible()
    with scripted() as model:
        model.says(_REPLY)
        window.command("testcarve Model: Choose the Model")
        window.choose("OpenAI-compatible")
        window.answer("The address", f"{model.url}/v1")
        window.answer("The name", "scripted")
        window.answer("The key", "k3y-from-the-editor")
        expect(window.notice("the model is scripted")).to_be_visible()
        window.go_to(11)

        window.command("testcarve Model: Write Tests")

        expect(window.webview(None).get_by_text("2 kept")).to_be_visible(timeout=180_000)
    assert model.heard[0].headers["authorization"] == "Bearer k3y-from-the-editor"
    expect(window.webview(None).locator(".reply")).to_contain_text("test_grace")
    window.code("late_fee").hover(position={"x": 60, "y": 8})
    expect(window.page.locator(".monaco-hover:visible")).to_contain_text("seeded faults")
    window.photograph("model")
    window.page.mouse.move(700, 800)
    window.lens("Reject").first.click()
    expect(window.lens("Accept")).to_have_count(1)
    window.lens("Accept").click()
    expect(window.webview(None).get_by_text("Accepted")).to_be_visible()
    assert "test_late" in lending.read("tests/test_fees.py")
    assert "test_grace" not in lending.read("tests/test_fees.py")


def test_the_editors_own_model_is_asked_only_through_the_open_gate(lending, vscode, tmp_path):
    asked = lending.outside / "asked"
    main = _PROVIDER % (json.dumps(str(asked)), json.dumps(_REPLY))
    folder = "../host/extensions/tests.scripted-1.0.0"
    window = vscode(lending.write({f"{folder}/package.json": json.dumps(_MANIFEST), f"{folder}/main.js": main}))
    window.open("lending/fees.py")
    expect(window.lens("Protection unknown")).to_be_visible()
    window.command("testcarve Model: Choose the Model")
    window.choose("The editor's model")
    window.choose("Scripted One")
    expect(window.notice("the model is one")).to_be_visible()

    window.command("testcarve Model: Write Tests")
    expect(window.webview(None).get_by_role("alert")).to_contain_text("privacy.local_only")
    assert not asked.exists()
    window.close("Model: write")
    lending.write({"../config/testcarve/testcarve.toml": "[privacy]\nlocal_only = false\n"})
    window.command("testcarve Model: Write Tests")

    expect(window.webview(None).get_by_text("2 kept")).to_be_visible(timeout=180_000)
    assert asked.read_text() == "asked\n"


def test_each_task_is_in_the_context_menu_where_it_applies(lending, vscode):
    slow = "def test_late():\n    time.sleep(0.3)\n    waste = bytearray(5_000_000)\n" + _CHECK.format("1.50")
    wrong = "def test_wrong():\n" + _CHECK.format("1.75")
    head = "import time\nfrom decimal import Decimal\n\nfrom lending.fees import late_fee\n"
    lending.write({"test_fees.py": "\n\n".join([head, slow, wrong])})
    lean = "def test_late():\n" + _CHECK.format("1.50")

    def ask(line, entry, reply, note, decision="Accept"):
        model.says(reply)
        window.menu(window.code(line), "testcarve: Ask a Model", entry)
        expect(window.page.locator(".codelens-decoration", has_text="Accept")).to_contain_text(note, timeout=120_000)
        window.lens(decision).click()
        expect(window.lens(decision)).to_have_count(0)
        window.close("Model:")

    with scripted() as model:
        window = vscode(lending, **model.variables())
        window.open("test_fees.py")
        expect(window.status("testcarve:")).to_contain_text("protected")
        ask("def test_wrong", "Fix the Failing", fix("test", "test_fees.py", "1.75", "1.50"), "The test is wrong")
        assert "1.75" not in lending.read("test_fees.py")
        ask("def test_late", "Review This", json.dumps({"notes": [{"line": 8, "note": "It sleeps."}]}), "It sleeps.")
        ask("def test_late", "Make It Use Less", rewrites(test_late=lean), "test_late", "Reject")
        assert "bytearray" in lending.read("test_fees.py")
        ask("def test_late", "Make It Faster", rewrites(test_late=lean), "test_late")
        assert "sleep" not in lending.read("test_fees.py")
        ask("def test_wrong", "Polish", rewrites(test_wrong=lean.replace("late(", "three_days(", 1)), "test_wrong")
        assert "def test_three_days" in lending.read("test_fees.py")

        window.open("lending/fees.py")
        ask("def late_fee", "Cover the Missed", tests(_TEST.format("grace", 2, "0.00")), "test_grace")
        assert "test_grace" in lending.read("test_fees.py")

        window.open("lending/desk.py")
        window.code("def available").click(click_count=3, position={"x": 60, "y": 8})
        empty = "def test_empty():\n    assert Desk({}).available() == []\n"
        ask("def available", "Write Tests", tests(empty), "test_empty")
        assert "The target\n\nDesk.available." in model.heard[0].prompt
    lending.pytest()
