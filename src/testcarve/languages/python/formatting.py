"""Format generated source as the project would."""

import glob
import json
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ruff import find_ruff_bin  # type: ignore[import-untyped]

from testcarve.languages.python.interpreter import Interpreter, plain_environment
from testcarve.languages.python.stack import Stack
from testcarve.languages.python.style import Style
from testcarve.languages.python.tool_settings import ToolSettings
from testcarve.model.errors import TestcarveError

_SORT = ("check", "--select=I001", "--fix-only")
_LONGEST_RUFF_LINE = 320
_FORMAT_SECONDS = 60


def format_source(text: str, root: Path, path: str, stack: Stack, interpreter: Interpreter, style: Style) -> str:
    """Sort the imports of `text` and format it, as the file `path` of the project. Nothing is written there.

    Where the project's formatter cannot run, or rejects its own settings, our ruff takes over.
    """
    root = root.absolute()
    stdin = ("--stdin-filename", str(root / path), "-")
    theirs = (str(interpreter.path), "-B", "-m")
    ours = str(find_ruff_bin())

    ruffs: list[tuple[Sequence[str], Sequence[str]]] = []
    if stack.formatter == "ruff":
        ruffs += [((*theirs, "ruff"), ())] if "ruff" in interpreter.packages else []
        ruffs += [((ours,), ())]
    ruffs += [((ours,), _own_options(root, stack, style))]

    def commands(*action: str) -> list[Sequence[str]]:
        return [(*ruff, *action, *options, "--no-cache", "--no-force-exclude", *stdin) for ruff, options in ruffs]

    formatters = commands("format")
    if stack.formatter == "black" and "black" in interpreter.packages:
        formatters.insert(0, (*theirs, "black", "--quiet", "--force-exclude=^$", *stdin))
    # In an empty folder, `-m` cannot pick up a module of the project, and black's cache is thrown away.
    with tempfile.TemporaryDirectory(prefix="testcarve-format-") as folder:
        text = _first_output(commands(*_SORT), text, folder, path)
        return _first_output(formatters, text, folder, path)


def _own_options(root: Path, stack: Stack, style: Style) -> list[str]:
    """Settings for our ruff. It imitates black where the project uses that, and otherwise follows `style`."""
    quote, indent, magic_comma = style.quote, style.indent, True
    if stack.formatter == "black":
        table = ToolSettings(root).get("pyproject.toml", "tool", "black")
        black = {key.replace("_", "-"): value for key, value in table.items()} if isinstance(table, dict) else {}
        quote = quote if black.get("skip-string-normalization") else '"'
        indent, magic_comma = "    ", not black.get("skip-magic-trailing-comma")
    settings = {
        "line-length": min(stack.line_length, _LONGEST_RUFF_LINE),
        "indent-width": 4 if "\t" in indent else len(indent),
        "src": [glob.escape(str(root / folder)) for folder in stack.source_roots],
        "format.quote-style": "single" if quote == "'" else "double",
        "format.indent-style": "tab" if "\t" in indent else "space",
        "format.skip-magic-trailing-comma": not magic_comma,
    }
    overrides = (f"--config={name}={json.dumps(value, ensure_ascii=False)}" for name, value in settings.items())
    return ["--isolated", "--target-version=py310", *overrides]


def _first_output(commands: list[Sequence[str]], text: str, folder: str, path: str) -> str:
    environment = {name: value for name, value in plain_environment().items() if not name.startswith("RUFF_")}
    environment["BLACK_CACHE_DIR"] = folder
    problem = ""
    for command in commands:
        try:
            run = subprocess.run(
                command, input=text.encode(), cwd=folder, env=environment, capture_output=True, timeout=_FORMAT_SECONDS
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            problem = str(error)
            continue
        if run.returncode == 0 and (run.stdout or not text.strip()):
            return run.stdout.decode()
        problem = run.stderr.decode(errors="replace").strip()
    raise TestcarveError(f"cannot format the tests for {path}: {problem}; please report this as a fault in testcarve")
