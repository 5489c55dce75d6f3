"""Asking a model from a real VS Code."""

import json

import pytest
from playwright.sync_api import expect

from scripted_model import scripted, tests

pytestmark = [pytest.mark.editor, pytest.mark.slow]

_TEST = "def test_{}():\n    assert late_fee({}, Decimal(5)) == Decimal('{}')\n"
_REPLY = tests(_TEST.format("grace", 2, "0.00"), _TEST.format("late", 3, "1.50"))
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


def type_in(window, prompt, text):
    expect(window.page.locator(".quick-input-message")).to_contain_text(prompt)
    window.page.locator(".quick-input-box input").fill(text)
    window.page.keyboard.press("Enter")


def test_suggestions_come_back_as_notes_and_go_to_the_right_file(lending, vscode):
    window = vscode(lending, PYTHON_KEYRING_BACKEND="keyring.backends.fail.Keyring")
    window.open("lending/fees.py")
    expect(window.lens("Protection unknown")).to_be_visible()
    with scripted() as model:
        model.says(_REPLY)
        window.command("testcarve Model: Choose the Model")
        window.choose("OpenAI-compatible")
        type_in(window, "The address", f"{model.url}/v1")
        type_in(window, "The name", "scripted")
        type_in(window, "The key", "k3y-from-the-editor")
        expect(window.notice("the model is scripted")).to_be_visible()
        window.go_to(11)

        window.command("testcarve Model: Write Tests")

        expect(window.webview(None).get_by_text("2 kept")).to_be_visible(timeout=180_000)
    assert model.heard[0].headers["authorization"] == "Bearer k3y-from-the-editor"
    expect(window.webview(None).locator(".reply")).to_contain_text("test_grace")
    window.page.locator(".view-line", has_text="late_fee").first.hover(position={"x": 60, "y": 8})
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
    window.page.locator(".tab", has_text="Model: write").click(button="middle")
    lending.write({"../config/testcarve/testcarve.toml": "[privacy]\nlocal_only = false\n"})
    window.command("testcarve Model: Write Tests")

    expect(window.webview(None).get_by_text("2 kept")).to_be_visible(timeout=180_000)
    assert asked.read_text() == "asked\n"
