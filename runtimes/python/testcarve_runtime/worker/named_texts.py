"""Finds the texts in the project's code that go by a secret's name, since a replay meets the real ones."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from testcarve_runtime.kinds import module_file
from testcarve_runtime.redaction import Redactor
from testcarve_runtime.secret_constants import texts_in, value_at, variables
from testcarve_runtime.secret_names import spells_name


def named_texts(project: str, redactor: Redactor) -> Iterator[tuple[str, str]]:
    """Each name and text of the loaded modules under `project`, whether or not they were recorded."""
    for name, module in list(sys.modules.items()):
        file = module_file(name)
        if file.startswith(project) and file.endswith(".py"):
            for route in variables(module, redactor.is_telling_name):
                texts = texts_in(value_at(module, route), redactor.is_secret_name(route[-1]))
                yield from ((route[-1], t) for t in texts if isinstance(t, str) and not spells_name(t, route[-1]))
            yield from _returned_literals(Path(file).read_bytes(), redactor)


def _returned_literals(source: bytes, redactor: Redactor) -> Iterator[tuple[str, str]]:
    if not any(map(redactor.name_of_result, re.findall(r"def (\w+)", source.decode("latin-1")))):
        return
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef) and (name := redactor.name_of_result(node.name)):
            values = (part.value for part in ast.walk(node) if isinstance(part, ast.Return))
            yield from ((name, v.value) for v in values if isinstance(v, ast.Constant) and type(v.value) is str)
