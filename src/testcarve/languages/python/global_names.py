"""Find the module-level names that a module binds and uses, and rename them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from testcarve.languages.python.concrete_syntax import Imported, Node, cst, dotted, imports_of, rewrite, walk


@dataclass
class GlobalNames:
    """The module-level names of one module."""

    bindings: dict[str, list[Imported | cst.CSTNode]] = field(default_factory=lambda: defaultdict(list))
    """What binds each name: an import, a definition, or the name node of an assignment."""
    unbound: set[str] = field(default_factory=set)
    """Used but never bound: built-ins, or names from a star import."""
    eager: set[str] = field(default_factory=set)
    """Used while the module is imported."""
    fixtures: set[str] = field(default_factory=set)
    requested: set[str] = field(default_factory=set)
    """The fixtures that tests and other fixtures ask for."""
    mentions: dict[cst.CSTNode, str] = field(default_factory=dict)
    """Each node that spells a module-level name, outside import statements."""

    def renamed(self, node: Node, names: Mapping[str, str]) -> Node:
        """A part of the module, with each mention of a key of `names` changed to its value."""

        def rename(old: cst.CSTNode, new: cst.CSTNode) -> cst.CSTNode:
            name = self.mentions.get(old, "")
            if name in names and isinstance(new, cst.Name | cst.SimpleString):
                return new.with_changes(value=new.value.replace(name, names[name]))
            return new

        return rewrite(node, rename) if any(old != new for old, new in names.items()) else node


def global_names(module: cst.Module) -> GlobalNames:
    """Resolve the scopes of a module. A parameter that asks for one of its fixtures counts as a mention of it."""
    from libcst import metadata

    scope_of = cst.MetadataWrapper(module, unsafe_skip_copy=True).resolve(metadata.ScopeProvider)
    names = GlobalNames(
        fixtures={s.name.value for s in module.body if isinstance(s, cst.FunctionDef) and is_fixture(s)}
    )

    def is_global(scope: metadata.Scope, name: str) -> bool:
        owners = (assignment.scope for assignment in scope[name])
        return all(
            isinstance(owner, metadata.GlobalScope | metadata.BuiltinScope)
            or (name in names.fixtures and name in _requests(getattr(owner, "node", None)))
            for owner in owners
        )

    for scope in {scope for scope in scope_of.values() if scope}:
        names.requested |= _requests(getattr(scope, "node", None))
        for assignment in scope.assignments:
            if not isinstance(assignment, metadata.Assignment) or not is_global(scope, assignment.name):
                continue
            node, name = assignment.node, assignment.name
            if isinstance(scope, metadata.GlobalScope) and "." not in name:
                imported = [item for item in imports_of(node) if item.bound == name]
                names.bindings[name] += imported or [node]
            if isinstance(spelled := getattr(node, "name", node), cst.Name):
                names.mentions[spelled] = name
        for access in scope.accesses:
            first: cst.CSTNode = access.node
            while isinstance(first, cst.Attribute):
                first = first.value
            if isinstance(first, cst.Name) and is_global(scope, first.value):
                names.mentions[first] = first.value
                outer = scope
                while isinstance(outer, metadata.ClassScope | metadata.ComprehensionScope):
                    outer = outer.parent
                if not isinstance(outer, metadata.FunctionScope):
                    names.eager.add(first.value)
    names.unbound = set(names.mentions.values()) - set(names.bindings)

    for node in walk(module):
        if isinstance(node, cst.Global):
            names.mentions |= {item.name: item.name.value for item in node.names}
        elif isinstance(node, cst.Call) and dotted(node).endswith(".usefixtures"):
            asked = {arg.value: arg.value.raw_value for arg in node.args if isinstance(arg.value, cst.SimpleString)}
            names.requested.update(asked.values())
            names.mentions.update((string, name) for string, name in asked.items() if name in names.fixtures)
    return names


def is_fixture(function: cst.FunctionDef) -> bool:
    """Whether pytest supplies the function's result to parameters of its name."""
    return any(dotted(decorator.decorator).rpartition(".")[2] == "fixture" for decorator in function.decorators)


def _requests(function: cst.CSTNode | None) -> set[str]:
    """The parameters of a test or fixture, less those that `parametrize` fills."""
    if not isinstance(function, cst.FunctionDef) or not (
        function.name.value.startswith("test") or is_fixture(function)
    ):
        return set()
    asked = {param.name.value for param in (*function.params.params, *function.params.kwonly_params)}
    for decorator in function.decorators:
        call = decorator.decorator
        if isinstance(call, cst.Call) and call.args and dotted(call).endswith("parametrize"):
            strings = (node.raw_value for node in walk(call.args[0]) if isinstance(node, cst.SimpleString))
            asked -= {word.strip() for string in strings for word in string.split(",")}
    return asked
