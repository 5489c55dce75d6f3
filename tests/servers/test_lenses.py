"""What the language server shows in an open file."""

import time

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from lsp_client import eventually

PRICES = "shop/prices.py"
UNKNOWN, UNSAVED = "Protection unknown", "Protection unknown · not saved yet"


def test_the_verdicts_follow_a_run_and_a_proof_made_elsewhere(tested, edit):
    editor = edit(tested)
    editor.open(PRICES)
    assert editor.lenses(PRICES) == [(1, "2 known tests · protection uncertain"), (9, UNKNOWN)]

    tested.testcarve("prove", f"{PRICES}::discount")

    eventually(lambda: editor.lenses(PRICES), [(1, "Protected by 1 test"), (9, "No test reaches this symbol")])
    hover = editor.hover(PRICES, 1)
    assert "1 more also reaches it" in hover
    assert f"[`test_members_pay_less`]({editor.uri('tests/test_prices.py')}#L4)" in hover
    assert "Risk:" in hover
    assert editor.hover(PRICES, 2) is None
    page = editor.command("explain", path=PRICES, line=4)
    assert "# Protection of `shop/prices.py::discount`" in page["markdown"]
    assert "(../../tests/test_prices.py#L4)" in page["markdown"]
    assert page["uri"] == editor.uri(".testcarve/cache/protection.md")


def test_lenses_follow_unsaved_edits_and_a_save_refreshes_them_once(recorded, edit):
    editor, saved = edit(recorded), recorded.read(PRICES)
    editor.open(PRICES)
    four, two = "Generate test (seen 4 times)", "Generate test (seen 2 times)"
    assert editor.lenses(PRICES) == [(1, UNKNOWN), (1, four), (9, UNKNOWN), (9, two)]

    editor.type(PRICES, "import os\n\n" + saved.replace("if member:", "if member:  # a comment"))
    assert editor.lenses(PRICES) == [(3, UNKNOWN), (3, four), (11, UNKNOWN), (11, two)]
    editor.type(PRICES, "x = (\n" + saved)
    assert editor.lenses(PRICES) == [(2, UNKNOWN), (2, four), (10, UNKNOWN), (10, two)]
    edited = saved.replace("* 90", "* 80") + "\n\ndef fresh():\n    return 1\n"
    editor.type(PRICES, edited)
    assert editor.lenses(PRICES) == [(1, UNSAVED), (9, UNKNOWN), (9, two), (13, UNSAVED)]
    assert "unsaved edits do not count" in editor.command("explain", path=PRICES)["markdown"]

    refreshes = editor.heard[types.WORKSPACE_CODE_LENS_REFRESH]
    refreshes.clear()
    editor.save(PRICES, edited)
    change = types.FileEvent(editor.uri(PRICES), types.FileChangeType.Changed)
    editor.notify(types.WORKSPACE_DID_CHANGE_WATCHED_FILES, types.DidChangeWatchedFilesParams([change]))
    eventually(lambda: refreshes)
    assert editor.lenses(PRICES) == [(1, UNKNOWN), (9, UNKNOWN), (9, two), (13, UNKNOWN)]
    surveys = len(editor.heard["testcarve/status"])
    time.sleep(2.5)
    assert len(refreshes) == 1
    assert len(editor.heard["testcarve/status"]) <= surveys + 1


def test_a_file_saved_with_a_mark_and_windows_line_ends_has_the_same_lenses(store, edit):
    store.write({PRICES: b"\xef\xbb\xbf" + store.read(PRICES).replace("\n", "\r\n").encode()})
    editor = edit(store)
    editor.open(PRICES)

    assert editor.lenses(PRICES) == [(1, UNKNOWN), (9, UNKNOWN)]


def test_settings_apply_at_once_and_the_reason_for_no_lenses_is_given(store, edit):
    editor = edit(store, analysis={"maxFileLines": 3})
    editor.open(PRICES)

    def reasons():
        return " ".join(editor.command("whyDisabled", path=PRICES)["reasons"])

    assert editor.lenses(PRICES) == []
    assert "it has 10 lines, and testcarve.analysis.maxFileLines is 3" in reasons()
    editor.configure()
    eventually(lambda: len(editor.lenses(PRICES)), 2)
    editor.configure(slowTests="many")
    assert "testcarve.slowTests" in eventually(editor.messages)[0]
    assert len(editor.lenses(PRICES)) == 2
    editor.configure(analysis={"maxFiles": 2})
    eventually(lambda: editor.status()["state"], "disabled")
    assert "has 4 source files" in reasons()
    editor.configure(enabled=False)
    eventually(lambda: editor.status()["details"], ["the setting testcarve.enabled is off"])
    with pytest.raises(JsonRpcException, match="enabled is off"):
        editor.command("runAffected")


def test_a_file_or_settings_that_do_not_parse_say_so_and_recover(store, edit):
    editor = edit(store.write({PRICES: "def discount(total:\n"}))
    editor.open(PRICES)
    assert editor.lenses(PRICES) == [(1, "Protection unknown · its file does not parse")]
    assert "does not parse" in editor.command("whyDisabled", path=PRICES)["reasons"][0]

    def changed(kind):
        change = types.FileEvent(editor.uri("testcarve.toml"), kind)
        editor.notify(types.WORKSPACE_DID_CHANGE_WATCHED_FILES, types.DidChangeWatchedFilesParams([change]))

    store.write({"testcarve.toml": "[record"})
    changed(types.FileChangeType.Created)
    eventually(lambda: editor.status()["state"], "disabled")
    (store.root / "testcarve.toml").unlink()
    changed(types.FileChangeType.Deleted)
    eventually(lambda: editor.status()["state"], "empty")


def test_a_wrong_command_gets_its_cause(store, edit):
    editor = edit(store)
    wrong = {
        "no file of the project": lambda: editor.command("explain", uri=(store.outside / "a.py").as_uri()),
        "cannot take that argument": lambda: editor.command("explain", line="three"),
        "there is no command": lambda: editor.command("dance"),
        "no recording is on": lambda: editor.command("stopRecording"),
        "no longer held": lambda: editor.command("apply", preview=7, tests=[]),
        "nothing to undo": lambda: editor.command("undo"),
        "there is no usable recording": lambda: editor.command("propose"),
    }
    for cause, command in wrong.items():
        with pytest.raises(JsonRpcException, match=cause):
            command()
