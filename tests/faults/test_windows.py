"""testcarve and the project in CPython for Windows, under Wine: drives, backslashes, and neither fork nor signals."""

import pytest

import small_suite
from small_suite import CREDIT, DEBIT, edit, ran
from wine import WindowsProject, on_windows

pytestmark = pytest.mark.slow

NOTES = """
    from pathlib import Path


    def copy(source, folder):
        target = Path(folder) / "copy.txt"
        target.write_text(Path(source).read_text().upper())
        return str(target)
"""


def test_files_move_to_a_temporary_folder(tmp_path):
    project = WindowsProject(tmp_path).write({"pack/__init__.py": "", "pack/notes.py": NOTES, "../outside/a.txt": "hi"})
    source, folder = (on_windows(path) for path in (project.outside / "a.txt", project.outside))
    project.testcarve("record", "--", "python", "-c", f"from pack.notes import copy; copy({source!r}, {folder!r})")

    report = project.json("generate", "--apply")

    assert [(each["symbol"], each["protected"]) for each in report["functions"]] == [("pack/notes.py::copy", True)]
    assert "tmp_path" in project.read("tests/test_notes.py") and "Z:" not in project.read("tests/test_notes.py")
    project.hand_over().pytest()
    assert project.misses("pack/notes.py", (".upper()", "")) == []
    edit(project, "pack/notes.py", ".upper()", ".title()")
    assert len(project.json("update", "--apply")["updated"]) == 1
    project.pytest()


def test_a_suite_is_run_selected_and_proven(tmp_path):
    project = WindowsProject(tmp_path).write(small_suite.FILES)

    assert len(ran(project.json("test", "--coverage"))) == 4
    assert project.json("prove")["totals"]["protected"] == 3
    assert ran(project.json("test", "--affected")) == []
    edit(project, "shop/prices.py", '"debit"', '"owed"')
    assert sorted(ran(project.json("test", "--affected", status=1))) == [CREDIT, DEBIT]
    assert project.json("status", status=None)["files"][0]["path"].startswith("shop/")
    assert [each for each in project.json("doctor")["findings"] if each["status"] == "problem"] == []
