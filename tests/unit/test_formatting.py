import sys
from dataclasses import replace

import pytest

from testcarve.languages.python.formatting import format_source
from testcarve.languages.python.interpreter import find_interpreter
from testcarve.languages.python.stack import detect_stack
from testcarve.languages.python.style import Style
from testcarve.model.errors import TestcarveError

TEXT = (
    "from shop import total\nimport zoo\nimport os\ndef test_a():\n    assert total('é', 1111111111, 2222222222)==1\n"
)
SORTED = "import os\n\nimport zoo\n\nfrom shop import total\n\n\ndef test_a():\n"


@pytest.fixture
def formatted(tmp_path):
    root = tmp_path / "a [b] é"

    def formatted(pyproject="", style=None, packages=(), text=TEXT):
        (root / "src").mkdir(parents=True)
        (root / "src/shop.py").touch()
        (root / "pyproject.toml").write_text(pyproject)
        interpreter = replace(find_interpreter(root, sys.executable), packages=frozenset(packages))
        stack = detect_stack(root, ["src/shop.py"], interpreter)
        result = format_source(text, root, "tests/test_a.py", stack, interpreter, style or Style())
        assert {path.name for path in root.rglob("*")} == {"src", "shop.py", "pyproject.toml"}
        return result

    return formatted


def test_follows_the_style_where_there_is_no_formatter(formatted):
    assert (
        formatted(style=Style(quote="'", indent="\t")) == SORTED + "\tassert total('é', 1111111111, 2222222222) == 1\n"
    )


@pytest.mark.parametrize("packages", [(), ("ruff",)])
def test_uses_the_projects_ruff_settings(formatted, packages):
    settings = "[tool.ruff]\nindent-width = 2\nforce-exclude = true\nexclude = ['tests']\nformat.quote-style = 'single'"
    assert formatted(settings, packages=packages) == SORTED + "  assert total('é', 1111111111, 2222222222) == 1\n"


@pytest.mark.parametrize("packages", [(), ("black",)])
def test_follows_black_settings_even_where_black_does_not_run(formatted, packages):
    result = formatted("[tool.black]\nline-length = 40", Style(quote="'"), packages)
    assert result.startswith(SORTED)
    assert '"é"' in result
    assert max(map(len, result.splitlines())) <= 40


def test_falls_back_when_the_project_wants_another_ruff(formatted):
    assert formatted("[tool.ruff]\nrequired-version = '==0.0.1'").startswith(SORTED)


def test_invalid_source_is_an_error(formatted):
    with pytest.raises(TestcarveError, match="cannot format the tests for tests/test_a"):
        formatted(text="def (:")
