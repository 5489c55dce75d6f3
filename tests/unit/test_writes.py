import errno
import os

import pytest

from testcarve.model.errors import TestcarveError
from testcarve.project.writes import Change, apply_changes, diff, undo_changes

CHANGES = [Change("old.py", b"a\n", b"b\n"), Change("tests/deep/new.py", None, b"c\n"), Change("last.py", None, b"")]


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "project"
    (root / "env").mkdir(parents=True)
    (root / "env/pyvenv.cfg").touch()
    for name, mode in (("old.py", 0o640), ("run.py", 0o755)):
        (root / name).write_bytes(b"a\n")
        (root / name).chmod(mode)
    (root / "out").symlink_to(tmp_path)
    (root / "dangling.py").symlink_to(tmp_path / "missing.py")
    (root / "alias.py").symlink_to("old.py")
    return root


def contents(root):
    return {
        os.path.join(parent, name): (root / parent / name).is_file() and (root / parent / name).read_bytes()
        for parent, folders, files in os.walk(root.parent)
        for name in folders + files
    }


def test_undoing_is_all_or_nothing(root):
    before = contents(root)
    apply_changes(root, CHANGES)
    (root / "last.py").write_text("mine = 1\n")
    edited = contents(root)

    with pytest.raises(TestcarveError, match=r"last\.py has changed since"):
        undo_changes(root, CHANGES, ["tests", "tests/deep"])
    assert contents(root) == edited
    (root / "last.py").write_text("")
    undo_changes(root, CHANGES, ["tests", "tests/deep"])
    assert contents(root) == before


def test_applies_and_keeps_modes(root):
    before = contents(root)
    apply_changes(root, CHANGES)
    assert [(root / change.path).read_bytes() for change in CHANGES] == [b"b\n", b"c\n", b""]
    assert (root / "old.py").stat().st_mode & 0o777 == 0o640
    assert {os.path.basename(path) for path in contents(root).keys() - before} == {"tests", "deep", "new.py", "last.py"}


def test_writes_through_a_link_inside_the_project(root):
    apply_changes(root, [Change("alias.py", b"a\n", b"b\n")])
    assert (root / "alias.py").is_symlink() and (root / "old.py").read_bytes() == b"b\n"


@pytest.mark.parametrize(
    ("path", "before", "reason"),
    [
        ("../a.py", None, "outside the project"),
        ("out/a.py", None, "outside the project"),
        ("dangling.py", None, "outside the project"),
        (".git/hooks/a", None, "not the project's own"),
        ("node_modules/a.py", None, "not the project's own"),
        ("env/lib/a.py", None, "not the project's own"),
        ("run.py", b"a\n", "executable"),
        ("alias.py", b"a\n", "same file"),
        ("gone.py", b"a\n", "changed after"),
        ("run.py/a.py", None, "could not write"),
    ],
)
def test_one_refusal_stops_every_change(root, path, before, reason):
    snapshot = contents(root)
    with pytest.raises(TestcarveError, match=reason):
        apply_changes(root, [*CHANGES, Change(path, before, b"x")])
    assert contents(root) == snapshot


@pytest.mark.parametrize("before", [None, b"stale\n"])
def test_a_users_edit_is_not_overwritten(root, before):
    with pytest.raises(TestcarveError, match="changed after"):
        apply_changes(root, [Change("old.py", before, b"x")])


@pytest.mark.parametrize("failing_call", range(3))
@pytest.mark.parametrize("step", ["fsync", "replace"])
@pytest.mark.parametrize("interrupted", [True, False])
def test_ctrl_c_or_a_full_disk_changes_nothing(root, monkeypatch, step, failing_call, interrupted):
    snapshot, real, calls = contents(root), getattr(os, step), []

    def fail_once(*arguments):
        calls.append(arguments)
        failing = len(calls) == failing_call + 1
        if failing and not interrupted:
            raise OSError(errno.ENOSPC, "No space left on device")
        real(*arguments)
        if failing:
            raise KeyboardInterrupt

    monkeypatch.setattr(os, step, fail_once)
    with pytest.raises(KeyboardInterrupt if interrupted else TestcarveError):
        apply_changes(root, CHANGES)
    assert contents(root) == snapshot


def test_diff():
    assert diff([Change("a.py", b"x", b"x\n\xe9\n"), Change("b.py", None, b"z\n"), Change("c.py", b"", b"")]) == (
        "--- a/a.py\n+++ b/a.py\n@@ -1 +1,2 @@\n-x\n\\ No newline at end of file\n+x\n+\\xe9\n"
        "--- /dev/null\n+++ b/b.py\n@@ -0,0 +1 @@\n+z\n"
    )
