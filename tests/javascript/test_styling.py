"""New JavaScript tests are written as the project's own are."""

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
