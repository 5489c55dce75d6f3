"""New JavaScript tests are written as the project's own are."""

import re

import pytest

from node_projects import carve

_SOURCE = 'exports.greet = (name) => { if (!name) throw new Error("who\'s there?"); return [`hi ${name}`]; };'
_DRIVER = 'const { greet } = own("greet.js");\ngreet("ada");\ntry { greet(""); } catch {}'
_TERSE = "const { test } = require('node:test')\n\ntest('starts', () => {\n\tJSON.parse('1')\n})\n"
_USUAL = 'const { it } = require("node:test");\n\nit("starts", () => {\n    JSON.parse("1");\n});\n'


def test_the_nearest_file_of_tests_gives_the_quotes_semicolons_indents_and_word(package):
    carve(package.write({"greet.js": _SOURCE, "test/other.test.js": _TERSE}), _DRIVER)

    written = package.read("test/greet.test.js")
    assert "\n\ttest('greet " in written
    assert "\n\t\tassert.deepEqual(greet('ada'), ['hi ada'])\n" in written
    assert ";" not in written
    package.run("node", "--test")
    assert package.json("generate")["tests"] == []


@pytest.mark.slow
def test_an_example_comes_before_the_file_that_the_tests_join(package):
    package.write({"greet.js": _SOURCE, "test/greet.test.js": _TERSE, "test/example.test.js": _USUAL})

    carve(package, _DRIVER, "--like", "test/example.test.js")

    assert '\n    it("greet ' in package.read("test/greet.test.js")
    package.write({"notes.txt": "no code"})
    assert "no file of JavaScript" in package.testcarve("generate", "--like", "notes.txt", status=2).stderr


def test_a_title_gives_short_arguments_in_place_of_a_condition_on_abbreviations(package):
    source = """
        exports.unit = (text) => { const m = text.slice(-1); if (m === "s") return 1; return m === "h" ? 3600 : 0; };
        exports.half = (n) => { if (n > 9) return n / 2; return n + 1; };
    """
    driver = 'const { unit, half } = own("units.js");\nunit("90s"), unit("2h"), unit("a::b"), half(1), half(20);'
    carve(package.write({"units.js": source}), driver)

    titles = re.findall(r"it\((.+), \(\) =>", package.read("test/units.test.js"))

    assert {"'unit for \"90s\"'", "'unit for \"2h\"'", '"half when n above 9"'} < set(titles)
    assert "::" not in "".join(titles)
    assert "5 passed" in package.testcarve("test").stdout


@pytest.mark.parametrize(
    ("existing", "folder"),
    [
        (None, "packages/words/test"),
        ("packages/other/__tests__/other.test.js", "packages/words/__tests__"),
        ("packages/other/src/other.test.js", "packages/words/src"),
        ("test/other.test.js", "test"),
    ],
)
def test_a_package_of_a_workspace_gets_its_tests_where_the_others_have_theirs(package, existing, folder):
    package.write({"package.json": '{"workspaces": ["packages/*"]}', "packages/other/package.json": "{}"})
    package.write({"packages/words/package.json": "{}", "packages/words/src/index.js": _SOURCE})
    package.write({existing: _USUAL} if existing else {})

    carve(package, _DRIVER.replace("greet.js", "packages/words/src/index.js"))

    assert "hi ada" in package.read(f"{folder}/words.test.js")
    package.run("node", "--test", f"{folder}/words.test.js")


def test_a_package_of_a_workspace_keeps_its_own_module_style(package):
    package.write({"package.json": '{"type": "module"}', "pnpm-workspace.yaml": "packages: [words]"})
    package.write({"words/package.json": "{}", "words/greet.js": _SOURCE})

    carve(package, _DRIVER.replace("greet.js", "words/greet.js"))

    assert 'require("../greet")' in package.read("words/test/greet.test.js")
    package.run("node", "--test")
