"""What a module's source says about its functions and imports."""

from __future__ import annotations

import ast
from typing import Any, NamedTuple

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Position = tuple[int, int]

_ROLES = {
    "__init__": "constructor",
    "__new__": "constructor",
    "__post_init__": "initializer",
    "__enter__": "enter",
    "__aenter__": "enter",
    "__exit__": "exit",
    "__aexit__": "exit",
}
_ROLES_BY_DECORATOR = {
    "staticmethod": "function",
    "classmethod": "class_method",
    "property": "getter",
    "cached_property": "getter",
    "getter": "getter",
    "setter": "setter",
}
_DRIVES_BY_DECORATOR = {"contextmanager": "with", "asynccontextmanager": "async_with"}
_COMPILERS = ("numba", "taichi", "triton", "warp", "torch.jit", "torch.compile", "cupyx.jit")
_FUNCTIONS = {ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda}
_LOOPS = {ast.For, ast.AsyncFor, ast.While, ast.comprehension}
_NOTABLE = _FUNCTIONS | _LOOPS | {ast.BoolOp, ast.IfExp, ast.Yield, ast.YieldFrom}
_NOTABLE |= {ast.Call, ast.ClassDef, ast.Import, ast.ImportFrom}
_BARREN = {ast.Constant, ast.Load, ast.Store, str, int, bool, type(None)}
_LOOKS_AT_LOCALS = {"locals", "vars", "exec", "eval"}


class ModuleNames(NamedTuple):
    imports: dict[str, str]
    top_names: set[str]
    own_names: set[str]
    definitions: set[str]


class Function(NamedTuple):
    node: FunctionNode
    enclosing: tuple[ast.ClassDef | FunctionNode, ...]
    facts: dict[str, Any]  # plain data, so that it can be cached


def dotted(node: ast.expr) -> str | None:
    """`a.b.c` as text, if that is all the expression is."""
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Attribute) and (owner := dotted(node.value)):
        return f"{owner}.{node.attr}"
    return None


class Outline:
    def __init__(self, tree: ast.Module, whole: ModuleNames | None = None, lines: set[int] | None = None) -> None:
        """Where the tree is only a part of a module, `whole` has the `module_names` of all of it.

        With `lines`, each statement that has none of them is `passed_over`.
        """
        self.tree = tree
        self.passed_over: set[ast.AST] = set()
        self._lines = lines
        self.functions: dict[Position, Function] = {}
        self.imports: dict[str, str] = {}  # a name in this module -> the dotted name that it stands for
        self.top_names: set[str] = set()  # those of them that are attributes of the module
        self.own_names: set[str] = set()  # and of these, the ones made by `from`
        self.definitions: set[str] = set()
        self.intricate: set[ast.AST] = set()  # among expressions, those with a branch, a yield or a lambda in them
        self._loops = 0  # around the node being visited
        self._dispatchers: set[str] = set()
        self._taken: dict[str, int] = {}
        self._handed_over: list[tuple[ast.expr, str]] = []
        self._visit(tree, (), None)
        compiled = {name for callee, name in self._handed_over if self._is_compiler(callee)}
        for node, enclosing, facts in self.functions.values():
            facts["compiled"] = any(
                not isinstance(scope, ast.Lambda)
                and (scope.name in compiled or any(map(self._is_compiler, scope.decorator_list)))
                for scope in (*enclosing, node)
            )
        if whole:
            self.imports, self.top_names, self.own_names, self.definitions = whole

    def module_names(self) -> ModuleNames:
        return ModuleNames(self.imports, self.top_names, self.own_names, self.definitions)

    def resolve(self, node: ast.expr) -> str | None:
        """The full name of an expression that starts at an import."""
        first, dot, rest = (dotted(node) or "").partition(".")
        return self.imports[first] + dot + rest if first in self.imports else None

    def _is_compiler(self, node: ast.expr) -> bool:
        name = self.resolve(node.func if isinstance(node, ast.Call) else node) or ""
        return any(name == compiler or name.startswith(f"{compiler}.") for compiler in _COMPILERS)

    def _visit(self, node: Any, enclosing: tuple[Any, ...], facts: dict[str, Any] | None) -> None:
        if self._lines and isinstance(node, ast.stmt) and self._lines.isdisjoint(_lines_of(node)):
            self.passed_over.add(node)
            return
        kind, known = type(node), len(self.intricate)
        if kind in _NOTABLE:
            if kind in _FUNCTIONS:
                self.intricate.add(node)
                self._add(node, enclosing, facts)
                return
            enclosing = self._note(node, enclosing, facts)
        for field in node._fields:  # twice as fast as ast.iter_child_nodes
            value = getattr(node, field, None)
            for child in value if type(value) is list else (value,):
                if type(child) is ast.Name:
                    if facts is not None:
                        facts["names"][child.id] = None
                elif type(child) not in _BARREN:
                    self._visit(child, enclosing, facts)
        if len(self.intricate) > known:
            self.intricate.add(node)
        if kind in _LOOPS:
            self._loops -= 1

    def _note(self, node: Any, enclosing: tuple[Any, ...], facts: dict[str, Any] | None) -> tuple[Any, ...]:
        """Returns what encloses the node's parts."""
        kind = type(node)
        if kind is ast.Call:
            if node.args and type(node.args[0]) is ast.Name:
                self._handed_over.append((node.func, node.args[0].id))
        elif kind is ast.ClassDef:
            if not enclosing:
                self.definitions.add(node.name)
            return (*enclosing, node)
        elif kind in (ast.Import, ast.ImportFrom):
            self._note_import(node, top=not enclosing)
        else:
            self.intricate.add(node)
            self._loops += kind in _LOOPS
            if facts is not None:
                facts["yields"] |= kind in (ast.Yield, ast.YieldFrom)
                facts["loops"] = max(facts["loops"], self._loops)
        return enclosing

    def _note_import(self, node: ast.Import | ast.ImportFrom, top: bool) -> None:
        for alias in node.names:
            if top:
                self.top_names.add(alias.asname or alias.name.partition(".")[0])
            if isinstance(node, ast.ImportFrom):
                name = alias.asname or alias.name
                self.imports[name] = f"{'.' * node.level}{node.module or ''}.{alias.name}"
                if top:
                    self.own_names.add(name)
            elif alias.asname:
                self.imports[alias.asname] = alias.name
            else:
                package = alias.name.partition(".")[0]
                self.imports[package] = package

    def _add(self, node: FunctionNode, enclosing: tuple[Any, ...], outer: dict[str, Any] | None) -> None:
        decorators = getattr(node, "decorator_list", [])
        name = ".".join(getattr(scope, "name", "<lambda>") for scope in (*enclosing, node))
        self._taken[name] = nth = self._taken.get(name, 0) + 1
        facts: dict[str, Any] = {
            "name": name,
            "suffix": f"#{nth}" if nth > 1 else "",
            "first_line": min(part.lineno for part in (node, *decorators)),
            "last_line": node.end_lineno,
            "decorated": bool(decorators),
            "names": {},
            "yields": False,
            "loops": 0,  # how deep they nest
        }
        self.functions[node.lineno, node.col_offset] = Function(node, enclosing, facts)
        if not enclosing:
            self.definitions.add(name)
        self._visit(_together([*decorators, node.args]), enclosing, outer)
        loops, self._loops = self._loops, 0
        self._visit(_together(node.body if isinstance(node.body, list) else [node.body]), (*enclosing, node), facts)
        self._loops = loops

        marks = [(dotted(decorator) or "").rpartition(".")[2] for decorator in decorators]
        facts["called_as"] = self._called_as(name, decorators, marks)
        facts["role"] = _role(node, enclosing, marks)
        facts["drive"] = _drive(node, facts.pop("yields"), marks)
        facts["parameters"] = _parameters(node.args)
        facts["reads_locals"] = not _LOOKS_AT_LOCALS.isdisjoint(facts["names"])
        facts["names"] = tuple(facts["names"])

    def _called_as(self, name: str, decorators: list[ast.expr], marks: list[str]) -> str:
        """An overload, which is often named `_`, is called through its `singledispatch` function."""
        if not {"singledispatch", "singledispatchmethod"}.isdisjoint(marks):
            self._dispatchers.add(name)
        for decorator in decorators:
            written = dotted(decorator.func if isinstance(decorator, ast.Call) else decorator) or ""
            owner = "".join((*name.rpartition(".")[:2], written.removesuffix(".register")))
            if written.endswith(".register") and owner in self._dispatchers:
                return owner
        return name


def _lines_of(node: ast.stmt) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def _together(nodes: list[Any]) -> ast.AST:
    return ast.Module(nodes, [])


def _role(node: FunctionNode, enclosing: tuple[Any, ...], marks: list[str]) -> str:
    if isinstance(node, ast.Lambda) or (enclosing and not isinstance(enclosing[-1], ast.ClassDef)):
        return "closure"
    if not enclosing:
        return "function"
    by_decorator = next((_ROLES_BY_DECORATOR[mark] for mark in marks if mark in _ROLES_BY_DECORATOR), "method")
    return _ROLES.get(node.name, by_decorator)


def _drive(node: FunctionNode, yields: bool, marks: list[str]) -> str:
    if isinstance(node, ast.AsyncFunctionDef):
        plain = "async_iterate" if yields else "await"
    else:
        plain = "iterate" if yields else "plain"
    return next((_DRIVES_BY_DECORATOR[mark] for mark in marks if mark in _DRIVES_BY_DECORATOR), plain)


def _parameters(args: ast.arguments) -> list[tuple[str, str, bool]]:
    ordered = [(arg.arg, "positional") for arg in args.posonlyargs] + [(arg.arg, "either") for arg in args.args]
    required = len(ordered) - len(args.defaults)
    found = [(name, kind, at >= required) for at, (name, kind) in enumerate(ordered)]
    if args.vararg:
        found.append((args.vararg.arg, "rest", True))
    pairs = zip(args.kwonlyargs, args.kw_defaults, strict=True)
    found += [(arg.arg, "named", default is not None) for arg, default in pairs]
    if args.kwarg:
        found.append((args.kwarg.arg, "rest_named", True))
    return found
