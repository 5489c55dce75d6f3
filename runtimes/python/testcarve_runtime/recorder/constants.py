"""Learns the secrets that the project's modules and classes hold.

Module-level code has no probes, so nothing says when a variable is set. Modules are looked at now and then instead, and
the trace is overwritten where a secret was used before it was learnt. They are known by name, so none is kept alive.
"""

from __future__ import annotations

import ast
import sys
from _frozen_importlib import ModuleSpec
from collections.abc import Collection
from types import CodeType

from testcarve_runtime.codes import slots
from testcarve_runtime.redaction import Redactor
from testcarve_runtime.secret_constants import Route, assigned_literals, names_of, texts_in, value_at, variables

_SCRIPT = "__main__"


class Constants:
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._modules = {_SCRIPT}
        self._growing = {_SCRIPT: 0}  # those whose code may still be running, and how many names each last had
        self._strong: dict[tuple[str, Route], None] = {}  # variables with a strong name, which may be set again
        self._secrets: dict[tuple[str, Route], None] = {}  # variables that have held a secret
        self._seen: set[object] = set()

    def watch(self, module: str) -> None:
        """Its code is about to run."""
        self._modules.add(module)
        self._growing[module] = 0

    def may_be_in(self, code: CodeType) -> bool:
        return any(map(self._redactor.is_telling_name, _names_in(code)))

    def read(self, tree: ast.AST) -> None:
        """For a file that runs outside `sys.modules`, as a framework's settings may. Only its source is in reach."""
        for name, value in assigned_literals(tree):
            for text in texts_in(value, of_containers=False):
                self._redactor.learn_constant(text, name)

    def look(self, everywhere: bool = False) -> None:
        """Look at the modules that have grown while they ran, and at the variables with a strong name."""
        for name in list(self._modules if everywhere else self._growing):
            module = sys.modules.get(name)
            names = names_of(module)
            size, before = len(names), self._growing.get(name)
            if name == _SCRIPT or _is_being_imported(names.get("__spec__")):
                self._growing[name] = size
            else:
                self._growing.pop(name, None)
            if everywhere or size != before:
                for route in variables(module, self._redactor.is_telling_name):
                    self._learn(name, route)
        for name, route in list(self._strong):
            self._learn(name, route)

    def read_by(self, code: CodeType, but: Collection[str]) -> list[tuple[str, Route]]:
        """The secrets that code may read as attributes. A test that passes a stand-in has to set these to it too."""
        names = _names_in(code).difference(but) if self._secrets else ()
        return [(module, route) for module, route in list(self._secrets) if route[-1] in names]

    def _learn(self, module: str, route: Route) -> None:
        redactor, variable, name = self._redactor, (module, route), route[-1]
        is_strong = redactor.is_secret_name(name)
        if is_strong:
            self._strong[variable] = None
        for text in texts_in(value_at(sys.modules.get(module), route), of_containers=is_strong):
            if (sighting := (variable, type(text), hash(text))) not in self._seen:
                self._seen.add(sighting)
                redactor.learn_constant(text, name)
                if redactor.knows(text):
                    self._secrets[variable] = None


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(inner.co_names for _, _, inner in slots(code)))


def _is_being_imported(spec: object) -> bool:
    return type(spec) is ModuleSpec and vars(spec).get("_initializing") is True
