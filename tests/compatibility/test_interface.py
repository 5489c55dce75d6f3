"""interface.txt has all that programs may rely on. Add a line for each new thing, and never take one away."""

import asyncio
import re
import shutil
from pathlib import Path

import msgspec
import pytest
import typer

import testcarve
from projects import Project
from stored_stores import VERSIONS, with_store
from testcarve.cli.commands import app
from testcarve.mcp.server import new_server
from testcarve.project.settings import Settings
from testcarve.workflows.advising.session import Advice

PINNED = set(Path(__file__).with_name("interface.txt").read_text().splitlines())
TRACEBACK = """Traceback (most recent call last):
  File "till.py", line 12, in take
    raise ValueError("nothing to take")
ValueError: nothing to take
"""


def assert_pinned(kind, found):
    pinned, found = {line for line in PINNED if line.startswith(f"{kind} ")}, {f"{kind} {each}" for each in found}
    assert sorted(pinned - found) == [], "these have gone"
    assert found <= pinned, "add to interface.txt:\n" + "\n".join(sorted(found - pinned))


def command_lines(command, name=""):
    for parameter in command.params:
        is_option, takes_value = parameter.param_type_name == "option", not getattr(parameter, "is_flag", False)
        yield from (f"{name}{each}{' VALUE' * takes_value}" for each in parameter.opts if is_option)
        yield from [f"{name}ARGUMENT{'...' * (parameter.nargs < 0)}"] * (not is_option)
    for word, inner in getattr(command, "commands", {}).items():
        yield f"{name}{word}"
        yield from command_lines(inner, f"{name}{word} ")


def test_commands_and_flags():
    assert_pinned("command", command_lines(typer.main.get_command(app)))


def test_settings():
    sections = msgspec.structs.fields(Settings)

    assert_pinned("setting", (f"{each.name}.{name}" for each in sections for name in each.type.__struct_fields__))


def test_the_python_api():
    public = {name for name, thing in vars(testcarve).items() if name[0] != "_" and type(thing) is not type(testcarve)}

    assert_pinned("python", public)


def test_the_tools_of_an_agent(tmp_path):
    tools = asyncio.run(new_server(tmp_path).list_tools())

    assert_pinned("tool", (f"{t.name} {name}".strip() for t in tools for name in ("", *t.input_schema["properties"])))


def fields(value, path):
    """A key that is a path or an id is data."""
    if isinstance(value, list):
        yield from (each for item in value for each in fields(item, f"{path}[]"))
    for key, inner in value.items() if isinstance(value, dict) else ():
        whole = f"{path}{'' if path.endswith(' ') else '.'}{'*' if re.search('[./:]', key) else key}"
        yield from (whole, *fields(inner, whole))


def test_the_fields_of_a_model_s_advice():
    def declared(kind, path):
        for field in getattr(kind, "fields", ()):
            yield from (f"{path}{field.name}", *declared(field.type, f"{path}{field.name}."))
        for inner in (*getattr(kind, "types", ()), *filter(None, [getattr(kind, "item_type", None)])):
            yield from declared(inner, path)

    assert_pinned("advice", declared(msgspec.inspect.type_info(Advice), ""))


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    project = with_store(Project(tmp_path_factory.mktemp("interface")), VERSIONS[-1])
    project.write({"../outside/trace.txt": TRACEBACK})
    found = []

    def ask(name, *more):
        found.extend(fields(project.json(*name.split(), *more, status=None), f"{name} "))

    for name in ("doctor", "flows", "gaps", "prove", "history", "record --print-env", "record --print-hook"):
        ask(name)
    ask("explain", "till.py::Till.take")
    ask("explain", "missing.py")
    ask("generate --from-trace", "../outside/trace.txt")
    ask("generate", "--apply", "till.py")
    ask("record", "--", "python", "-c", "import till; till.receipt([])")
    with project.edited("till.py", "len(lines)", "len(lines) + 1"):
        for name in ("affected", "update", "test --coverage --memory", "status", "report"):
            ask(name)
        ask("test", "--shard", "1/2")
    shutil.copytree(project.root / ".testcarve", project.outside / "shard")
    shutil.rmtree(project.root / ".testcarve")
    ask("merge", "../outside/shard")
    return found


def test_the_fields_of_each_report(reports):
    assert_pinned("json", reports)
