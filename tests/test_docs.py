"""The examples and tables of the docs hold. In an example, … stands for any text."""

import re
import shutil
import sys

import msgspec
import pytest

from projects import REPOSITORY
from testcarve.lsp.preferences import Preferences
from testcarve.model.trace import AnyRecord
from testcarve.project.settings import Settings, load_settings

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def page(name):
    return (REPOSITORY / name).read_text("utf-8")


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def all_blocks(language):
    found = [block for file in PAGES for block in blocks(file.read_text("utf-8"), language)]
    assert found
    return found


def pattern(example):
    return re.compile(".*".join(re.escape(part) for part in re.split(r"^…\n|…", example, flags=re.M)), re.DOTALL)


def names_in_row(text, first_cell):
    (row,) = re.findall(rf"^\| {re.escape(first_cell)} \|(.*)\|$", text, re.MULTILINE)
    return set(re.findall(r"`(\w+)`", row))


@pytest.fixture
def example(project):
    shutil.copytree(REPOSITORY / "examples" / "lending", project.root, dirs_exist_ok=True)
    return project


@pytest.mark.parametrize(
    "file",
    [
        pytest.param(file, id=file.name, marks=[pytest.mark.slow] * (file.name != "README.md"))
        for file in PAGES
        if "```console" in file.read_text("utf-8")
    ],
)
def test_console_examples(example, file):
    text = file.read_text("utf-8")

    for block in blocks(text, "console"):
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$\n].*\n|\n)*)", block, re.MULTILINE):
            done = example.run("bash", "-c", f"exec 2>&1; {command}", status=None, VIRTUAL_ENV=sys.prefix)
            printed = re.sub(r"^working: .*\n", "", done.stdout, flags=re.MULTILINE)
            assert pattern(shown).fullmatch(printed), f"$ {command}\n{printed}"

    written = "".join(test.read_text() for test in example.root.glob("tests/test_*.py"))
    for block in blocks(text, "python"):
        assert pattern(block).search(written), written


@pytest.mark.slow
def test_the_json_fields(example):
    by_command, _, by_item = page("docs/commands.md").partition("| Each of |")
    reports = {"`record`": example.json("record", "--", "python", "app.py")}
    for command in ("doctor", "flows", "record --print-env"):
        reports[f"`{command}`"] = example.json(*command.split())
    reports["`generate`"] = generated = example.json("generate", "--apply", "lending/fees.py")
    with example.edited("lending/fees.py", '"0.50"', '"0.75"'):
        reports["`update`"] = example.json("update")
    items = {
        "`findings`": reports["`doctor`"]["findings"],
        "`flows`": reports["`flows`"]["flows"],
        "`tests`": generated["tests"],
        "`functions` of `generate`": generated["functions"],
    }

    for command, report in reports.items():
        assert names_in_row(by_command, command) == report.keys() - {"schema"}
    for field, found in items.items():
        assert names_in_row(by_item, field) == found[0].keys()


def test_the_json_fields_of_a_run(example):
    by_command, _, by_item = page("docs/selection.md").partition("| Each of |")
    tested = example.write({"test_a.py": "def test(): assert 0"}).json("test", status=1)
    affected = example.json("affected")

    assert names_in_row(by_command, "`test`") == tested.keys() - {"schema"}
    assert names_in_row(by_command, "`affected`") == affected.keys() - {"schema"}
    assert names_in_row(by_item, "`results`") == tested["results"][0].keys()
    assert names_in_row(by_item, "`tests`") == affected["tests"][0].keys()


@pytest.mark.parametrize("command", ["record", "flows", "generate", "update", "doctor", "test", "affected"])
def test_each_option_is_documented(project, command):
    text = page("docs/commands.md") + (page("docs/selection.md") if command in ("test", "affected") else "")
    options = set(re.findall(r"^  (--[\w-]+)", project.testcarve(command, "--help").stdout, re.MULTILINE))

    assert options - set(re.findall(r"--[\w-]+", text)) == {"--help"}


@pytest.mark.parametrize("block", all_blocks("toml"))
def test_settings_examples(project, block):
    assert load_settings(project.write({"testcarve.toml": block}).root) != Settings()


def test_each_setting_is_listed_with_its_default():
    rows = dict(re.findall(r"^\| `(\w+\.\w+)` \| (\S+) \|", page("docs/settings.md"), re.MULTILINE))
    listed = {key: None if cell == "unset" else msgspec.json.decode(cell.strip("`")) for key, cell in rows.items()}
    sections = msgspec.json.decode(msgspec.json.encode(Settings()))

    assert listed == {f"{name}.{key}": value for name, keys in sections.items() for key, value in keys.items()}


@pytest.mark.parametrize("block", all_blocks("jsonl"))
def test_trace_examples(block):
    assert len(msgspec.json.Decoder(AnyRecord).decode_lines(block)) == block.count("\n")


def test_the_editors_settings_agree_in_the_docs_the_manifest_and_the_server():
    rows = re.findall(r"^\| `testcarve\.([\w.]+)` \| `(\S+)` \|", page("docs/editor.md"), re.MULTILINE)
    manifest = msgspec.json.decode(page("editors/vscode/package.json"))["contributes"]["configuration"]["properties"]
    served = {"executable": "", "root": ""}
    for name, value in msgspec.to_builtins(Preferences()).items():
        served |= {f"{name}.{key}": each for key, each in value.items()} if isinstance(value, dict) else {name: value}

    assert {key: msgspec.json.decode(cell) for key, cell in rows} == served
    assert {key.removeprefix("testcarve."): each["default"] for key, each in manifest.items()} == served


def test_the_server_claims_each_language_that_the_docs_and_the_extension_give_it(project):
    (filetypes,) = re.findall(r"filetypes = \{(.*)\}", page("docs/language-server.md"))
    promised = {*re.findall(r"\w+", filetypes), *re.findall(r'"onLanguage:(\w+)"', page("editors/vscode/package.json"))}

    served = msgspec.json.decode(project.testcarve("lsp", "--describe").stdout)["languages"]

    assert promised - set(served) <= {"go", "rust"}  # only a model writes tests for these


def test_make_targets_exist():
    named = {target for block in all_blocks("sh") for target in re.findall(r"^make ([\w-]+)", block, re.MULTILINE)}

    assert {"demo", "test"} <= named <= set(re.findall(r"^([\w-]+):", page("Makefile"), re.MULTILINE))


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_links_lead_somewhere(file):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", file.read_text("utf-8")):
        target = file.parent / path if path else file
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else []
        assert target.exists()
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]
