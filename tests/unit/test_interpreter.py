import os
import sys
import venv
from pathlib import Path

import pytest

from testcarve.languages.python.interpreter import find_interpreter
from testcarve.model.errors import UsageError


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    (tmp_path / "mon projet é").mkdir()
    return tmp_path / "mon projet é"


def environment(folder: Path) -> Path:
    venv.create(folder, symlinks=True)
    return folder / "bin" / "python"


def site_packages(python: Path) -> Path:
    return next(python.parents[1].glob("lib/*/site-packages"))


def script(path: Path, body: str) -> Path:
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def test_each_source_wins_over_the_later_ones(root, tmp_path, monkeypatch):
    on_path, conda, active, hint, setting = (environment(tmp_path / name) for name in "abcde")
    monkeypatch.setenv("PATH", os.pathsep.join([str(Path(sys.executable).parent), str(on_path.parent)]))
    if sys.prefix != sys.base_prefix:
        assert find_interpreter(root).path == on_path
    local = environment(root / ".venv")
    assert find_interpreter(root, hint=str(tmp_path / "gone")).path == local
    monkeypatch.setenv("CONDA_PREFIX", str(conda.parents[1]))
    assert find_interpreter(root).path == conda
    monkeypatch.setenv("VIRTUAL_ENV", str(active.parents[1]))
    assert find_interpreter(root).path == active
    assert find_interpreter(root, str(hint)).path == hint
    assert find_interpreter(root, str(hint), str(setting)).path == setting
    assert find_interpreter(root, str(hint), ".venv").path == local


def test_describes_the_environment_without_importing_the_project(root, monkeypatch):
    python = environment(root / ".venv")
    (site_packages(python) / "black.py").write_text("raise SystemExit(9)")
    (site_packages(python) / "project.pth").write_text(f"{root}\n", encoding="utf-8")
    for name in ("json", "sitecustomize"):
        (root / f"{name}.py").write_text(f"open({str(root / 'imported')!r}, 'w')")
    monkeypatch.setenv("PYTHONPATH", str(root / "extra"))

    found = find_interpreter(root)

    assert found.version == sys.version_info[:3]
    assert found.prefixes == (root / ".venv", Path(sys.base_prefix))
    assert found.packages == {"black"}
    assert site_packages(python) in found.sys_path
    assert root / "extra" not in found.sys_path
    assert found.editable_roots == (root,)
    assert not (root / "imported").exists()


def test_finds_editable_roots_behind_finders(root, tmp_path):
    import editables

    packages = site_packages(environment(root / ".venv"))
    for folder in ("lib/shop", "exact/cart", "renamed"):
        (root / folder).mkdir(parents=True)
        (root / folder / "__init__.py").touch()
    mapping = {"shop": str(root / "lib/shop"), "other": str(root / "renamed"), "away": str(tmp_path / "away")}
    (packages / "__editable___shop_finder.py").write_text(f"MAPPING = {mapping!a}")
    (packages / "shop.pth").write_text("import __editable___shop_finder\n")
    (packages / "editables").symlink_to(Path(editables.__file__).parent)
    project = editables.EditableProject("cart", root)
    project.map("cart", "exact/cart")
    for name, content in project.files():
        (packages / name).write_text(content, encoding="utf-8")

    assert set(find_interpreter(root).editable_roots) == {root / "lib", root / "exact"}


def test_looks_past_a_broken_python_and_through_a_shim(root, tmp_path, monkeypatch):
    real = environment(tmp_path / "real")
    script(tmp_path / "shims/python", "exit 127")
    script(tmp_path / "shims/python3", f'exec "{real}" "$@"')
    monkeypatch.setenv("PATH", str(tmp_path / "shims"))
    assert find_interpreter(root).path == real


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("echo no such version >&2; exit 1", "not a working Python .no such version"),
        ("""echo 'testcarve-probe:{"implementation": "pypy", "version": [3, 11, 1]}'""", "pypy 3.11.1"),
        ("""echo 'testcarve-probe:{"implementation": "cpython", "version": [3, 9, 2]}'""", "3.9.2.*3.10 or newer"),
    ],
)
def test_rejects_what_is_not_a_supported_python(root, body, message):
    with pytest.raises(UsageError, match=message):
        find_interpreter(root, setting=str(script(root / "python", body)))


def test_says_when_there_is_no_python(root, monkeypatch):
    monkeypatch.setenv("PATH", str(root))
    with pytest.raises(UsageError, match="no Python found"):
        find_interpreter(root)
    with pytest.raises(UsageError, match=r"generate\.python is 'nope'"):
        find_interpreter(root, sys.executable, "nope")
