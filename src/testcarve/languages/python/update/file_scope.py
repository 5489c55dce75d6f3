"""Names for new expected values in a test file that already exists."""

from __future__ import annotations

import re

import libcst as cst

from testcarve.languages.python.concrete_syntax import Imported, imports_of, walk
from testcarve.languages.python.render.scope import Scope, identifier
from testcarve.languages.python.render.snippets import SNIPPETS
from testcarve.languages.python.style import Style
from testcarve.languages.python.update.sites import code_of

_DATA_LINE = re.compile(r"""(DATA\w*)\s*=\s*[\w.]*Path\(__file__\)\.parent((?:\s*/\s*["'][\w.-]+["'])+)""")


class FileScope(Scope):
    """Uses what the file imports, and takes no name that means something else in it."""

    def __init__(self, module: cst.Module, packages: set[str], style: Style, data_folder: str) -> None:
        super().__init__(packages, style, data_folder)
        self._of_file = [item for statement in module.body for item in imports_of(statement)]
        self._of_test: list[Imported] = []
        self._taken = _bare_names(module)
        self._data_name: str | None = None
        for statement in module.body:
            if isinstance(statement, cst.SimpleStatementLine) and (
                found := _DATA_LINE.fullmatch(code_of(statement.body[0]))
            ):
                self._data_name, self.data_folder = found[1], "/".join(re.findall(r"[\w.-]+", found[2]))

    def enter(self, test: cst.FunctionDef) -> None:
        """A test that imports the project anew must take its new names from there too."""
        self._of_test = [i for n in walk(test) if isinstance(n, cst.SimpleStatementLine) for i in imports_of(n)]
        self.local_imports = set() if self._of_test else None

    def use(self, name: str) -> str:
        module, _, path = name.partition(":")
        is_local = bool(self._of_test) and module.partition(".")[0] in self.packages
        whole = ".".join(map(identifier, filter(None, (*module.split("."), *path.split(".")))))
        for item in sorted(self._of_test if is_local else self._of_file, key=lambda item: -len(item.target)):
            # `import a` does not load `a.b`.
            is_loaded = item.module == module or item.target == module
            if is_loaded and f"{whole}.".startswith(f"{item.target}."):
                return item.bound + whole.removeprefix(item.target)
        return super().use(name)

    def helper(self, name: str) -> str:
        if name != "DATA":
            return super().helper(name)
        if self._data_name is None:
            self._data_name = name
            while self._data_name in self._taken:
                self._data_name += "_FILES"
            self.helpers[name] = SNIPPETS[name](self).replace(name, self._data_name, 1)
        return self._data_name

    def _is_free(self, alias: str, module: str, name: str) -> bool:
        return alias not in self._taken and super()._is_free(alias, module, name)


def _bare_names(module: cst.Module) -> set[str]:
    """Those that the file binds or uses, in any of its scopes."""
    nodes = list(walk(module))
    labels: set[cst.CSTNode | None] = {node.attr for node in nodes if isinstance(node, cst.Attribute)}
    labels |= {node.keyword for node in nodes if isinstance(node, cst.Arg)}
    imports = [node for node in nodes if isinstance(node, cst.Import | cst.ImportFrom)]
    labels |= {part for node in imports for part in walk(node)}
    names = {node.value for node in nodes if isinstance(node, cst.Name) and node not in labels}
    return names | {item.bound for node in imports for item in imports_of(node)}
