"""The main job, from a testcarve that knows nothing of this checkout."""

import shutil
import subprocess
import sys

import pytest

import shop
from projects import REPOSITORY


def wheel(folder):
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, REPOSITORY], check=True)
    return str(next(folder.glob("*.whl")))


def git_url(folder):
    return f"git+{REPOSITORY.as_uri()}"


@pytest.mark.parametrize("source", [wheel, pytest.param(git_url, marks=pytest.mark.slow)])
def test_an_install_runs_the_main_job(project, source):
    tool = project.outside / "tool"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tool], check=True)
    pip = [sys.executable, "-m", "pip", "--python", tool / "bin" / "python", "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, "--constraint", REPOSITORY / "requirements.lock", source(project.outside)], check=True)

    project.write(shop.files()).run(tool / "bin" / "testcarve", "generate", "--apply", "--", "python", "app.py")

    assert project.misses("shop/prices.py", *shop.BREAKS) == []
    jars = {jar.name for jar in tool.glob("lib/*/site-packages/testcarve/runtimes/jvm/dist/*.jar")}
    assert jars == {"testcarve-agent.jar", "testcarve-junit.jar"}
    project.hand_over().pytest()


@pytest.mark.slow
def test_make_demo_sets_up_a_fresh_clone(project):
    shutil.rmtree(project.root)
    subprocess.run(["git", "clone", "--quiet", REPOSITORY, project.root], check=True)

    shown = project.run("make", "demo").stdout

    assert "protected  6 of 6 functions" in shown
    assert " passed in " in shown
    assert project.run("git", "status", "--short").stdout == ""
