"""Choose names for generated code, so that it and the file it joins cannot shadow each other."""

from __future__ import annotations

import builtins
import re
from dataclasses import replace

from testcarve.languages.python.concrete_syntax import Imported, cst, docstring, dotted, imports_of, walk
from testcarve.languages.python.defined_tests import tests_of
from testcarve.languages.python.discovery import Discovery
from testcarve.languages.python.file_outline import Outline
from testcarve.languages.python.fingerprints import fingerprint
from testcarve.languages.python.global_names import global_names, is_fixture
from testcarve.languages.python.markers import key_of

_HOOK = re.compile(r"(async)?(set_?up|tear_?down)|__", re.IGNORECASE)


def identity(statement: cst.CSTNode) -> tuple[str, str | None]:
    """Equal for statements with the same code and, if they are carved tests, the same key."""
    return fingerprint(statement), key_of(statement)


class Naming:
    """The final name of each module-level name of `new`, and the classes of `old` that its test classes join."""

    def __init__(self, old: cst.Module, places: Outline, new: cst.Module, discovery: Discovery, path: str) -> None:
        self.numbered = discovery.numbered
        self._old, self._places, self._path = old, places, path
        self._theirs, self._ours = global_names(old), global_names(new)
        self._identities = {identity(statement): statement for statement in reversed(old.body)}
        self._imports = [item for statement in new.body for item in imports_of(statement)]
        self._stars = {item.module for statement in old.body for item in imports_of(statement) if item.name == "*"}
        self._owners: dict[str, list[cst.BaseStatement]] = {}
        self._mentioned: dict[str, set[str]] = {}
        self._among_imports: set[str] = set()
        so_far: set[str] = set()
        for statement in new.body:
            nodes = set(walk(statement))
            mentioned = {self._ours.mentions[node] for node in nodes if node in self._ours.mentions}
            so_far |= mentioned
            if imports_of(statement):
                self._among_imports |= so_far
            for name, bindings in self._ours.bindings.items():
                if not nodes.isdisjoint(bindings):
                    self._owners.setdefault(name, []).append(statement)
                    self._mentioned.setdefault(name, set()).update(mentioned)

        classes = [s for s in new.body if isinstance(s, cst.ClassDef) and tests_of(s)]
        stems = tuple(node.name.value.removesuffix(discovery.class_form().tail) for node in classes)
        joinable = {name for name in self._theirs.bindings if name.startswith(stems)}
        self.first_test_line = min(
            [places.tests_end, *(places.starts[node] for name in joinable if (node := self._class_named(name)))]
        )
        """What the new tests need while they are being defined must stand above this line."""
        captured = self._ours.unbound & set(dir(builtins)) & set(self._theirs.bindings)
        self.captured_builtins = sorted(name for name in captured if not name.startswith("__"))
        self._imports += [Imported("builtins", name) for name in self.captured_builtins]
        self.words = {node.value for node in walk(new) if isinstance(node, cst.Name)}
        self.final = {name: name for name in (*(item.bound for item in self._imports), *self._owners) if name != "*"}

        # Renaming one name changes the code of whatever mentions it, which may then clash in its turn.
        options = {name: self.numbered(name) for name in self.final}
        while clashes := [name for name in self.final if not self._fits(name)]:
            independent = [name for name in clashes if self._needs(name).isdisjoint(clashes)]
            for name in independent or clashes[:1]:
                self.final[name] = next(word for word in options[name] if word not in self.words)

    def renamed(self, statement: cst.BaseStatement) -> cst.BaseStatement:
        """A statement of `new`, under the final names."""
        return self._ours.renamed(statement, self.final)

    def renamed_import(self, item: Imported) -> list[Imported]:
        """The imports that give `item` its final name. `import a.b` takes two, as no alias can stand for its `a`."""
        final = self.final.get(item.bound, item.bound)
        if final == item.bound:
            return [item]
        if item.name or item.alias or "." not in item.module:
            return [replace(item, alias=final)]
        private = f"_{item.module.replace('.', '_')}"
        aliases = (word for word in self.numbered(private) if word not in self.words)
        alias = next(word for word in aliases if self._import_fits(word, {item.module}))
        return [Imported(item.bound, None, final), Imported(item.module, None, alias)]

    def has_import(self, item: Imported) -> bool:
        """Whether `old` has this import, unconditionally and early enough."""
        original = next((name for name, final in self.final.items() if final == item.bound), item.bound)
        limit = self._limit(original)
        return any(item in map(self._as_ours, imports_of(s)) and self._places.ends[s] <= limit for s in self._old.body)

    def _as_ours(self, item: Imported) -> Imported:
        """A relative import of `old`, under the full name by which `new` imports that module."""
        rest = item.module.lstrip(".")
        if not (levels := len(item.module) - len(rest)):
            return item
        full = ".".join(["", *self._path.split("/")[:-levels], *filter(None, [rest])])
        modules = (ours.module for ours in self._imports if len(ours.module) > len(rest))
        return replace(item, module=next((module for module in modules if full.endswith(f".{module}")), item.module))

    def has(self, statement: cst.BaseStatement) -> bool:
        """Whether `old` already has this renamed statement."""
        return identity(statement) in self._identities

    def host(self, statement: cst.BaseStatement) -> cst.ClassDef | None:
        """The class of `old` that can take the methods of this renamed test class, without harm to either."""
        if not isinstance(statement, cst.ClassDef) or not tests_of(statement):
            return None
        host = self._class_named(statement.name.value)
        if host is None or not isinstance(host.body, cst.IndentedBlock):
            return None
        if statement.decorators and fingerprint(statement.decorators) != fingerprint(host.decorators):
            return None
        if not self._bases_agree(statement, host):
            return None
        present, taken = {identity(member) for member in host.body.body}, self.members(host)
        for member in statement.body.body:
            if tests_of(member) or docstring(member) or identity(member) in present:
                continue
            # A new set-up method, fixture or attribute would also act on the tests that the class has.
            if not isinstance(member, cst.FunctionDef) or is_fixture(member):
                return None
            if member.name.value in taken or _HOOK.match(member.name.value):
                return None
        return host

    def members(self, host: cst.ClassDef) -> set[str]:
        """Every name in a class of `old`, and in the classes of the file that it extends."""
        names = {node.value for node in walk(host.body) if isinstance(node, cst.Name)}
        parents = (self._class_named(dotted(base.value)) for base in host.bases)
        above = (p for p in parents if p and self._places.ends[p] < self._places.ends[host])
        return names.union(*map(self.members, above))

    def _bases_agree(self, ours: cst.ClassDef, host: cst.ClassDef) -> bool:
        """A TestCase cannot run tests that take fixtures, and a plain class lacks what our base provides."""
        wanted = {dotted(base.value) for base in ours.bases}
        offered = {dotted(base.value) for base in host.bases} - {"object"}
        if not wanted:
            plain = (len(test.params.params) == 1 and not test.asynchronous for test in tests_of(ours).values())
            return not offered or all(plain)
        derived = bool(offered) and all(name.rpartition(".")[2] == "TestCase" for name in wanted)
        return wanted <= offered or (derived and any(re.search("Test|Case|Base", name) for name in offered))

    def _class_named(self, name: str) -> cst.ClassDef | None:
        match self._theirs.bindings.get(name):
            case [cst.ClassDef() as node] if node in self._places.ends:
                return node if self._places.ends[node] <= self._places.tests_end else None
        return None

    def _needs(self, name: str) -> set[str]:
        """The names that the code of `name` mentions, directly or through others."""
        found: set[str] = set()
        pending = [name]
        while pending:
            fresh = self._mentioned.get(pending.pop(), set()) - found
            found |= fresh
            pending += fresh
        return found - {name}

    def _limit(self, name: str) -> int:
        """The line by which a name must be bound."""
        if name in self._among_imports:
            return self._places.imports_end
        return self.first_test_line if name in self._ours.eager else self._places.tests_end

    def _fits(self, name: str) -> bool:
        final = self.final[name]
        if name not in self._owners:
            return self._import_fits(final, {item.target for item in self._imports if item.bound == name})
        bindings = self._theirs.bindings.get(final)
        if not bindings:
            from_conftest = name in self._ours.fixtures and final in self._theirs.requested
            return final not in self._theirs.unbound and not from_conftest
        owners = [self.renamed(statement) for statement in self._owners[name]]
        if len(owners) == 1 and self.host(owners[0]):
            return True
        twins = [self._identities.get(identity(owner)) for owner in owners]
        in_time = all(twin and self._places.ends[twin] <= self._limit(name) for twin in twins)
        return in_time and len(bindings) == len(self._ours.bindings[name])

    def _import_fits(self, final: str, targets: set[str]) -> bool:
        if final in self._theirs.unbound:
            return len(self._stars) == 1 and targets == {f"{module}.{final}" for module in self._stars}
        bindings = self._theirs.bindings.get(final, ())
        return all(isinstance(each, Imported) and self._as_ours(each).target in targets for each in bindings)
