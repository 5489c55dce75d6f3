"""The names, imports, helpers and data files of one test module."""

import builtins
import hashlib
import keyword
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection

from testcarve.languages.python.render.snippets import SNIPPETS
from testcarve.languages.python.style import Style

FIXTURES = ("tmp_path", "monkeypatch", "capsys", "caplog", "mocker")
RESERVED = {*vars(builtins), *keyword.kwlist, *FIXTURES, "self", "observer"}

_NO_TESTS = ("django.test:TestCase", "fastapi.testclient:TestClient", "starlette.testclient:TestClient")


class UnwritableError(Exception):
    """The scenario holds something that cannot be written as Python."""


def identifier(name: str) -> str:
    """Every name from a trace passes through here, so none can smuggle in code."""
    if not name.isidentifier() or keyword.iskeyword(name):
        raise UnwritableError(f"{name!r} is no Python name")
    return name


class Scope:
    def __init__(
        self,
        packages: Collection[str],
        style: Style,
        data_folder: str | None = None,
        width: int = 100,
        hidden_modules: Collection[str] = (),
    ) -> None:
        """Without a `data_folder`, relative to the test file, big values stay in the source."""
        self.packages = packages
        self.hidden_modules = hidden_modules  # their packages use their names for something else
        self.style = style
        self.width = width
        self.data_folder = data_folder
        self.data: dict[str, bytes] = {}
        self.helpers: dict[str, str] = {}
        self.own_types: dict[str, str] = {}  # recorded name -> name here
        self.local_imports: set[tuple[str, str, str]] | None = None  # for a test that imports the project anew
        self.import_guard = ""  # the items of a `with` block in which the project must be imported
        self.folder = ""  # of the module, from the project's root
        self.scripts: dict[str, str] = {}  # the lines that load them, for the test at hand
        self.used: set[str] = set()  # by the test at hand
        self._imports: set[tuple[str, str, str]] = set()
        self._owners: dict[str, tuple[str, str]] = dict.fromkeys((*SNIPPETS, *FIXTURES), ("", ""))

    def use(self, name: str) -> str:
        """The expression for `module:Dotted.path`, importing what it needs."""
        if name in self.own_types:
            self.used.add(self.own_types[name])
            return self.own_types[name]
        module, _, path = name.partition(":")
        parts = [identifier(part) for part in path.split(".")] if path else []
        if module.startswith("./"):
            return ".".join([self._script(module.removeprefix("./")), *parts])
        if module == "builtins" and parts:
            return ".".join(parts)
        is_project = module.partition(".")[0] in self.packages
        is_awkward = not parts or parts[0] in RESERVED or (self._looks_like_a_test(parts[0]) and name not in _NO_TESTS)
        if is_awkward or (is_project and self.style.module_imports) or not self._is_free(parts[0], module, parts[0]):
            return ".".join([self._module(module, is_project), *parts])
        return ".".join([self._bind(module, parts[0], parts[0], is_project), *parts[1:]])

    def _looks_like_a_test(self, name: str) -> bool:
        """pytest collects what a test module imports, too."""
        discovery = self.style.discovery
        return name.lower().startswith("test") or discovery.collects_function(name) or discovery.collects_class(name)

    def _script(self, name: str) -> str:
        """A script that cannot be imported is loaded by each test that needs it."""
        alias = re.sub(r"\W", "_", name if name[:1].isalpha() else f"script_{name}", flags=re.ASCII)
        while alias in RESERVED or not self._is_free(alias, "./", name):
            alias += "_script"
        self._owners[alias] = "./", name
        self.used.add(alias)
        self.scripts[alias] = f"{alias} = {self.helper('definitions_in')}({name!r})"
        return alias

    def _module(self, module: str, is_project: bool) -> str:
        package, _, last = ".".join(map(identifier, module.split("."))).rpartition(".")
        if module in self.hidden_modules:
            return f"{self.use('importlib:import_module')}({module!r})"
        origin = (package, last) if package else (module, "")
        alias = last
        while alias in RESERVED or not self._is_free(alias, *origin):
            alias += "_module"
        return self._bind(*origin, alias, is_project)

    def _is_free(self, alias: str, module: str, name: str) -> bool:
        return self._owners.get(alias, (module, name)) == (module, name)

    def _bind(self, module: str, name: str, alias: str, is_project: bool) -> str:
        for part in module.split("."):
            identifier(part)
        self._owners[alias] = module, name
        self.used.add(alias)
        imports = self.local_imports if is_project and self.local_imports is not None else self._imports
        imports.add((module, name, alias))
        return alias

    def helper(self, name: str) -> str:
        if name not in self.helpers:
            self.helpers[name] = SNIPPETS[name](self)
        self.used.add(name)
        return name

    def reserve(self, *names: str) -> None:
        """Nothing is imported under these names from now on."""
        self._owners.update(dict.fromkeys(names, ("", "")))

    def project_file(self, path: str) -> str:
        """The expression for a path from the project's root."""
        parts = [part for part in posixpath.relpath(f"/{path}", f"/{self.folder}").split("/") if part != "."]
        folder = f"{self.use('pathlib:Path')}(__file__).resolve().parents[{parts.count('..')}]"
        return f"({' / '.join([folder, *(repr(part) for part in parts if part != '..')])})"

    def claim(self, wanted: str, recorded: str) -> str:
        """A module-level name for a class of the test's own."""
        name = identifier(wanted)
        while name in RESERVED or name.startswith("Test") or not self._is_free(name, "", recorded):
            name = f"Sample{name}"
        self._owners[name] = "", recorded
        self.own_types[recorded] = name
        return name

    def data_file(self, hint: str, suffix: str, content: str) -> str:
        """The expression for the path of a new data file."""
        data = content.encode()
        name = f"{hint}-{hashlib.sha256(data).hexdigest()[:6]}.{suffix}"
        self.data[f"{self.data_folder}/{name}"] = data
        return f"({self.helper('DATA')} / {name!r})"

    def import_lines(self) -> list[str]:
        return import_lines(self._imports)

    def split_import_lines(self) -> tuple[list[str], list[str]]:
        """Those of libraries, and those of the project."""
        own = {entry for entry in self._imports if entry[0].partition(".")[0] in self.packages}
        return import_lines(self._imports - own), import_lines(own)


def import_lines(imports: Collection[tuple[str, str, str]]) -> list[str]:
    lines = []
    names: dict[str, list[str]] = defaultdict(list)
    for module, name, alias in sorted(imports):
        renamed = "" if alias == (name or module) else f" as {alias}"
        if name:
            names[module].append(name + renamed)
        else:
            lines.append(f"import {module}{renamed}")
    return lines + [f"from {module} import {', '.join(listed)}" for module, listed in names.items()]
