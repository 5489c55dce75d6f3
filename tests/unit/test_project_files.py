import subprocess

import pytest

from testcarve.project.files import project_files
from testcarve.project.globs import select_files
from testcarve.project.root import find_root

FOREIGN = ["env/pyvenv.cfg", "env/a.py", "c/conda-meta/x", "c/a.py", "node_modules/a.py", ".tox/a.py", "__pycache__/a"]


def touch(root, *paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch()


def git(folder, *arguments):
    identity = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


@pytest.mark.parametrize("marker", ["testcarve.toml", "pyproject.toml", "setup.py", ".git", ".testcarve/x"])
def test_the_root_is_the_nearest_marked_folder(tmp_path, marker):
    touch(tmp_path, "pyproject.toml", f"a/{marker}", "a/b/app.py")
    assert find_root(tmp_path / "a/b") == find_root(tmp_path / "a/b/app.py") == tmp_path / "a"


def test_home_is_the_root_only_on_purpose(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    touch(tmp_path, ".git/HEAD", ".testcarve/x", "a/app.py")
    assert find_root(tmp_path / "a") == tmp_path / "a"
    touch(tmp_path, "testcarve.toml")
    assert find_root(tmp_path / "a") == tmp_path


def test_without_git(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    touch(tmp_path, "app.py", "dé jà/data.csv", *FOREIGN)
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "self.py").symlink_to("self.py")
    assert project_files(tmp_path) == ["app.py", "dé jà/data.csv"]


def test_in_a_subfolder_of_a_repository(tmp_path):
    root = tmp_path / "app"
    touch(tmp_path, "other.py", "app/tracked.log", "app/gone.py")
    git(tmp_path, "init")
    git(tmp_path, "add", ".")
    (tmp_path / ".gitignore").write_text("*.log\n_version.py\n*.so\nbuild/\n")
    (root / "gone.py").unlink()
    touch(root, "né w.txt", "run.log", "p/_version.py", "p/fast.so", "build/lib/p/a.py", *FOREIGN)
    assert project_files(root) == ["né w.txt", "p/_version.py", "p/fast.so", "tracked.log"]


def test_a_project_that_an_outer_repository_ignores(tmp_path):
    git(tmp_path, "init")
    (tmp_path / ".gitignore").write_text("*\n")
    touch(tmp_path, "app/data.csv")
    assert project_files(tmp_path / "app") == ["data.csv"]


def test_submodules_count_with_their_own_ignore_rules(tmp_path):
    touch(tmp_path, "lib/data.csv", "lib/run.log")
    (tmp_path / "lib/.gitignore").write_text("*.log\n")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(tmp_path / "lib", *arguments)
    git(tmp_path, "init")
    git(tmp_path, "submodule", "add", "./lib", "lib")
    git(tmp_path, "submodule", "absorbgitdirs")
    assert project_files(tmp_path) == [".gitmodules", "lib/.gitignore", "lib/data.csv"]


def test_select_files():
    paths = ["app.py", "src/a.py", "src/a_pb2.py", "src/b_pb2.py", "tools/src/c.py"]
    assert select_files(paths, (), ()) == paths
    assert select_files(paths, ["./src"], ["*_pb2.py", "!b_pb2.py"]) == ["src/a.py", "src/b_pb2.py"]
    assert select_files(paths, (), ["src/"]) == ["app.py"]
