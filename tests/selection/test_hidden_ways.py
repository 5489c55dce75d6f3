"""Whatever way a test depends on a change, it is selected. A full run of pytest says which tests fail."""

import re
import shutil
from contextlib import ExitStack, contextmanager

import pytest

from hidden_ways import WAYS
from small_suite import ActiveProject, ran

OUTSIDE = {"PYTHONPATH": "../outside"}
UNFOLLOWED = ("shell_script", "child_without_variables")
# These read every variable, class or source, so much selects them.
ALWAYS = (
    *UNFOLLOWED,
    "variable_by_prefix",
    "new_subclass",
    "source_read",
    "signature_read",
    "function_doc",
    "quoted_annotation",
)


@pytest.fixture(scope="module")
def learnt(tmp_path_factory, interpreter):
    project = ActiveProject(tmp_path_factory.mktemp("ways"), interpreter).write({"shop/__init__.py": ""})
    for way in WAYS.values():
        project.write(way.files)
    project.testcarve("test", **OUTSIDE)
    return project


@contextmanager
def made(project, name, text):
    path = project.root / name
    top = next(each for each in (path, *path.parents) if each.parent.exists())
    project.write({name: text})
    yield
    shutil.rmtree(top) if top.is_dir() else top.unlink()


@pytest.mark.parametrize("name", [pytest.param(n, marks=[pytest.mark.slow] * (at % 2)) for at, n in enumerate(WAYS)])
def test_every_failure_is_selected(learnt, name):
    way = WAYS[name]
    with ExitStack() as edits:
        for file, old, new in way.edits:
            edits.enter_context(learnt.edited(file, old, new) if old else made(learnt, file, new))
        selected = {test["id"] for test in learnt.json("affected", **OUTSIDE, **way.variables)["tests"]}
        files = ["tests", "-k", name] if way.is_wide else [f"tests/test_{name}.py"]
        run = learnt.run("python", "-m", "pytest", "-pno:cacheprovider", *files, status=1, **OUTSIDE, **way.variables)

    failed = set(re.findall(r"^(?:FAILED|ERROR) (\S+)", run.stdout, re.MULTILINE))
    assert failed and failed <= selected
    strays = {test for test in selected if not test.startswith(tuple(f"tests/test_{n}.py" for n in (name, *ALWAYS)))}
    assert way.is_wide or not strays


def test_nothing_is_selected_for_comments_layout_and_unread_docstrings(learnt):
    edits = [
        ("shop/lru.py", "    return 41", '    """New words."""\n\n    return (\n        41  # why not\n    )'),
        ("shop/constant.py", "A = 2", '"""A module."""\n# A comment.\nA = 0x2'),
        ("shop/attribute_in_a_format.py", "'a'", '"a"\n    """An attribute\'s docstring."""'),
        ("shop/loop_in_a_thread.py", "import queue, threading", "import threading\nimport queue"),
        ("shop/module_dict.py", "\n", "\r\n"),
    ]
    with ExitStack() as stack:
        for edit in edits:
            stack.enter_context(learnt.edited(*edit))

        assert learnt.json("affected", **OUTSIDE)["tests"] == []


def test_a_renamed_command_reaches_only_the_tests_of_its_group(shop):
    commands = """
        import click

        @click.group()
        def cli():
            pass

        @cli.command()
        @click.option("--name")
        def greet(name):
            click.echo(name)

        @cli.command()
        @click.argument("amount")
        @click.pass_context
        def pay(context, amount):
            click.echo(amount)
    """
    tests = """
        from click.testing import CliRunner
        from shop.commands import cli

        def test_greet():
            assert CliRunner().invoke(cli, ["greet"]).exit_code == 0
    """
    shop.write({"shop/commands.py": commands, "tests/test_commands.py": tests}).testcarve("test")
    with shop.edited("shop/commands.py", "def greet", "def welcome"):
        report = shop.json("test", "--affected", status=1)

    assert ran(report) == ["tests/test_commands.py::test_greet"]


@pytest.mark.parametrize(
    ("name", "opener", "padding"),
    [("kept.bin", "open", 0), ("kept.bin", "open", 2**21), ("kept.pkl.gz", "gzip.open", 0)],
    ids=["binary", "large", "compressed"],
)
def test_a_class_that_only_a_pickle_names_reaches_its_reader(shop, name, opener, padding):
    start = "import gzip, pickle\nfrom shop import kinds\n"
    tests = f"{start}def test():\n    with {opener}({name!r}, 'rb') as file:\n        pickle.load(file)\n"
    shop.write({"shop/kinds.py": "class First:\n    pass\nclass Second:\n    pass\n", "tests/test_kept.py": tests})
    value = f"[bytes({padding}), kinds.First(), kinds.Second()]"
    shop.run("python", "-c", f"{start}with {opener}({name!r}, 'wb') as file:\n    pickle.dump({value}, file)")
    shop.testcarve("test")
    with shop.edited("shop/kinds.py", "Second", "Other"):
        assert ran(shop.json("test", "--affected", status=1)) == ["tests/test_kept.py::test"]
