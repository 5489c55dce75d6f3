"""The names that a file of tests has imported, and the helpers and resources that its tests need."""

import re
from collections.abc import Iterable

from testcarve.languages.jvm.render.style import Style

_IMPORT = re.compile(r"^import\s+(static\s+)?([\w.`]+(?:\.\*)?)(?:\s+as\s+(\w+))?", re.MULTILINE)
_KOTLINS_OWN = re.compile(r"kotlin(\.(text|ranges|sequences|collections|jvm\.functions))?")


class Scope:
    def __init__(self, style: Style, existing: str = "") -> None:
        self.style = style
        self.helpers: dict[str, None] = {}
        self.resources: dict[str, str] = {}
        found = _IMPORT.findall(existing)
        self._there = {alias or name.rpartition(".")[2]: name for _, name, alias in found}
        self._wildcards = {name.removesuffix(".*") for _, name, _ in found if name.endswith("*")}
        self._there |= dict.fromkeys(re.findall(r"\b(?:class|interface|enum|record) (\w+)", existing), "")
        self._added: dict[str, bool] = {}  # whether each is static

    def of_class(self, name: str) -> str:
        """From `java/util/Map$Entry`."""
        top, *inner = name.replace("/", ".").split("$")
        return ".".join([self.imported(top), *inner])

    def imported(self, name: str, is_static: bool = False) -> str:
        """How the file names a class or a function: in full, if another has its short name."""
        package, _, own = name.rpartition(".")
        if self._there.setdefault(own, name) != name:
            return name
        is_near = package in ("", "java.lang", self.style.package.replace("/", "."), *self._wildcards)
        if not (is_near or (self.style.is_kotlin and _KOTLINS_OWN.fullmatch(package))):
            self._added.setdefault(name, is_static and not self.style.is_kotlin)
        return own

    def import_lines(self, existing: str = "") -> Iterable[str]:
        """The static ones first."""
        had, end = {name for _, name, _ in _IMPORT.findall(existing)}, "" if self.style.is_kotlin else ";"
        new = sorted((not is_static, name) for name, is_static in self._added.items() if name not in had)
        return [f"import {'' if is_plain else 'static '}{name}{end}" for is_plain, name in new]
