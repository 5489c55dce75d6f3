"""Generating tests through the language server."""

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

import shop
from interpreters import OWN, environment
from lsp_client import eventually

PRICES = "shop/prices.py"


def test_only_the_accepted_tests_are_written_and_they_can_be_taken_back(recorded, edit):
    editor, before = edit(recorded), shop.snapshot(recorded)
    editor.open(PRICES)
    (flow,) = editor.command("flows")
    assert flow["label"].endswith("app.py")
    assert "confidence" in flow["detail"]

    preview = editor.command("propose", **flow["subject"])
    (raising,) = (test for test in preview["tests"] if "raises" in test["id"])
    assert "pytest.raises(ValueError" in raising["code"]
    assert "-1" in raising["observed"][0]["inputs"]
    assert "negative" in raising["observed"][0]["outputs"]
    assert raising["reason"]
    assert "seen 1 time" in raising["evidence"]
    kept = [test["id"] for test in preview["tests"] if "discount" in test["id"] and test is not raising]
    accepted = {"preview": preview["preview"], "tests": kept}
    assert "Cart" in preview["diff"]
    assert "Cart" not in editor.command("narrow", **accepted)["diff"]
    assert editor.command("tryOut", **accepted) == dict.fromkeys(kept)
    with recorded.edited(PRICES, "* 90", "* 80"), pytest.raises(JsonRpcException, match="the code has changed"):
        editor.command("apply", **accepted)
    assert shop.snapshot(recorded) == before

    written = editor.command("apply", **accepted)

    assert written["files"] == ["tests/conftest.py", "tests/test_prices.py"]
    assert "raises" not in recorded.read("tests/test_prices.py")
    assert "label" not in recorded.read("tests/test_prices.py")
    ended = editor.command("runTests", tests=written["tests"])
    assert {result["status"] for result in ended["results"]} == {"passed"}
    eventually(lambda: editor.lenses(PRICES)[0][1].startswith("Protected by"))

    editor.open("tests/test_prices.py")
    editor.type("tests/test_prices.py", "# mine\n" + recorded.read("tests/test_prices.py"))
    with pytest.raises(JsonRpcException, match="unsaved edits"):
        editor.command("undo")
    editor.type("tests/test_prices.py", recorded.read("tests/test_prices.py"))
    editor.command("undo", preview=preview["preview"])
    assert shop.snapshot(recorded) == before
    assert not (recorded.root / "tests").exists()
    eventually(lambda: not editor.lenses(PRICES)[0][1].startswith("Protected by"))


@pytest.mark.slow
def test_the_form_chooses_the_place_the_framework_and_the_calls(recorded, edit):
    editor = edit(recorded)
    form = editor.command("form", path=PRICES, function="discount")
    answers = {field["name"]: field["value"] for field in form["fields"]}
    answers |= {"destination": "new", "new_file": "test_money.py", "test_root": "checks", "package": "unit.money"}
    answers |= {"framework": "unittest", "calls": "failing"}

    for wrong, cause in [
        ({"package": "a b"}, "no package"),
        ({"test_root": "../outside"}, "outside"),
        ({"new_file": "money.py"}, "would not collect"),
    ]:
        with pytest.raises(JsonRpcException, match=cause):
            editor.command("propose", path=PRICES, answers=answers | wrong)
    preview = editor.command("propose", path=PRICES, function="discount", answers=answers)

    (test,) = preview["tests"]
    assert form["title"] == "shop/prices.py::discount"
    assert test["id"].startswith("checks/unit/money/test_money.py::")
    assert "self.assertRaises" in test["code"]


@pytest.mark.slow
def test_with_no_run_the_signature_gives_tests_that_say_so(project, edit):
    source = """
        from dataclasses import dataclass


        @dataclass
        class Parcel:
            grams: int


        def postage(parcel: Parcel, zone: str = "home") -> int:
            if zone == "abroad":
                return 900 + parcel.grams
            return 300


        def weigh(scales: "Unknown") -> int:
            return scales.read()
    """
    editor = edit(project.write({"post.py": source}))

    preview = editor.command("propose", path="post.py")

    assert preview["skipped"][0].startswith("post.py::weigh: no inputs can be made up")
    assert preview["is_guessed"]
    assert {test["confidence"] for test in preview["tests"]} == {"none"}
    assert not any(test["observed"] for test in preview["tests"])
    editor.command("apply", preview=preview["preview"], tests=[test["id"] for test in preview["tests"]])
    assert project.misses("post.py", ("900", "901"), ("300", "301")) == []


@pytest.mark.slow
def test_a_plain_editor_gets_a_page_and_questions(recorded, edit):
    editor = edit(recorded, presents=False)
    editor.open(PRICES)
    action = editor.actions(PRICES, 10)["Generate tests for label"]
    editor.answers = ["Run first", "Write"]

    written = editor.command("generate", **action.arguments[0])

    (shown,) = editor.heard[types.WINDOW_SHOW_DOCUMENT]
    assert shown.uri == editor.uri(".testcarve/cache/preview.md")
    assert "**Confidence:**" in recorded.read(".testcarve/cache/preview.md")
    assert "passed" in editor.messages()[0]
    assert written["files"] == ["tests/conftest.py", "tests/test_prices.py"]
    assert "discount" not in recorded.read("tests/test_prices.py")
    assert not editor.heard["testcarve/status"]
    eventually(lambda: "Undo the last generated tests" in editor.actions(PRICES, 1))


@pytest.mark.slow
def test_a_frame_of_a_failed_test_gets_a_test_of_its_own(tested, edit):
    tested.write({"tests/test_labels.py": "from shop.prices import label\n\n\ndef test_none():\n    label(None)\n"})
    editor = edit(tested)
    editor.command("runTests")
    (failing, *_) = editor.command("health")
    frame = failing["children"][0]["children"][0]["children"][0]

    preview = editor.command("propose", **frame["subject"])

    assert (frame["label"], frame["path"], frame["line"]) == ("label", PRICES, 10)
    assert preview["summary"] == ["Reproduced the AttributeError"]
    assert "label(None)" in preview["tests"][0]["code"]


@pytest.mark.slow
def test_stand_ins_are_made_with_pytest_mock_on_request(project, edit):
    project.python = environment(OWN, "pytest", "pytest-mock")
    source = """
        import subprocess


        def greeting(name):
            return subprocess.check_output(["echo", name], text=True).strip().upper()
    """
    project.write({"shout.py": source, "app.py": "from shout import greeting\n\ngreeting('ada')\n"})
    project.testcarve("record", "--", "python", "app.py")
    editor = edit(project)
    (mocks,) = (field for field in editor.command("form")["fields"] if field["name"] == "mocks")

    preview = editor.command("propose", path="shout.py", answers={"mocks": "pytest-mock"})

    (test,) = preview["tests"]
    assert ["pytest-mock", "pytest-mock"] in mocks["options"]
    assert "mocker.patch(" in test["code"]
    assert test["stand_ins"]
    editor.command("apply", preview=preview["preview"], tests=[test["id"]])
    assert "unittest" not in project.read("tests/test_shout.py")
    assert project.misses("shout.py", (".upper()", "")) == []
    project.pytest()
