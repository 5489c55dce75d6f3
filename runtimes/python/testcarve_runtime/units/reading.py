"""One pass over a piece of syntax: its digest, and the names that it reads, binds, calls and changes."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable
from hashlib import blake2b
from typing import Any
from zlib import crc32

from testcarve_runtime.outline import dotted
from testcarve_runtime.units.aliases import Aliases
from testcarve_runtime.units.changing import CHANGING_METHODS, accessor_of, holder_of

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

COMPUTED = (ast.JoinedStr, ast.BinOp, ast.Call)

_LONGEST_NAME = 200
_IN_A_FORMAT = re.compile(r"\.([A-Za-z_]\w*)(?=[\w.\[\]]*(?:![rsa])?(?::[^{}]{0,12})?\})")
_DOTTED = re.compile(r"(?<=\w)[.:]([A-Za-z_]\w*)")
_IN_A_PICKLE = re.compile(rb"[A-Za-z_]\w*")
_IMPORTERS = frozenset({"import_module", "importorskip", "__import__"})
_CASTS = frozenset({"cast", "typing.cast", "t.cast"})
_SETTERS = frozenset({"setattr", "delattr", "object.__setattr__", "dict.__setitem__"})
_UNREAD = frozenset({"ctx", "type_comment", "kind"})
_FIELDS: dict[type, tuple[str, ...]] = {}


def digest(parts: Iterable[str]) -> str:
    return blake2b("\0".join(parts).encode("utf-8", "surrogatepass"), digest_size=8).hexdigest()


def text_mark(text: str) -> int:
    """Too short to tell a secret by. testcarve/languages/python/impact/index.py has the same function."""
    return crc32(text.encode("utf-8", "replace")) & 0xFFFFFF


def is_idle(node: ast.AST) -> bool:
    """A docstring, `...` or `pass`."""
    return type(node) is ast.Pass or (type(node) is ast.Expr and type(node.value) is ast.Constant)


def bases_of(node: ast.ClassDef) -> list[str]:
    named = [*node.bases, *(keyword.value for keyword in node.keywords if keyword.arg == "metaclass")]
    return [dotted(base.value if isinstance(base, ast.Subscript) else base) or "?" for base in named]


class Reading:
    def __init__(self, on_definition: Callable[[Definition, Reading], None]) -> None:
        """A function's body is left to `on_definition`, which also hears of each class before its body is read."""
        self._on_definition = on_definition
        self.tokens: list[str] = []
        self.classes: list[str] = []  # those being read
        self.chains: set[str] = set()  # `a.b.c`, whole
        self.attributes: set[str] = set()
        self.first_attributes: set[tuple[str, str]] = set()  # those taken straight from a name, and not in `attributes`
        self.evaluates_annotations = True
        self.texts: set[int] = set()
        self.bound: set[str] = set()
        self.declared: dict[str, type] = {}  # `global` and `nonlocal`
        self.imports: list[tuple[str, str, str]] = []  # the name, the module, and what is taken from it
        self.calls: list[ast.Call] = []
        self.acts: list[ast.Call] = []  # calls whose result is not used
        self.changes: list[tuple[str, ast.AST | None]] = []  # what is changed, and the value or call that does it
        self.aliases: dict[str, str] = {}
        self.variables = Aliases()
        self.changed: list[tuple[ast.AST, str, ast.AST | None]] = []  # an object, `.name` or `[]`, and the value
        self.bases: list[str] = []  # of the classes that it defines, with their metaclasses
        self.computed: set[str] = set()  # names that are given the result of an operation
        self.fleeting: set[str] = set()  # the variables of lambdas and comprehensions
        self.guards: list[ast.AST] = []
        self.results: list[ast.expr] = []
        self.kinds: set[type] = set()
        self._type_name: ast.AST | None = None  # of the `cast` being read: nothing ever looks it up

    def read(self, node: Any) -> None:
        kind = type(node)
        if kind is list:
            for part in node:
                self.read(part)
            self.tokens.append("]")
        elif kind in _SPECIAL:
            _SPECIAL[kind](self, node)
        elif isinstance(node, ast.AST):
            self._parts(node)
        else:
            self.tokens.append(repr(node))

    def _parts(self, node: ast.AST) -> None:
        kind = type(node)
        if kind not in _FIELDS:
            _FIELDS[kind] = tuple(field for field in node._fields if field not in _UNREAD)
        self.tokens.append(kind.__name__)
        self.kinds.add(kind)
        for field in _FIELDS[kind]:
            self.read(getattr(node, field, None))

    def read_apart(self, node: Any) -> None:
        """Its names are noted, but what it binds belongs to a scope of its own."""
        bound, self.bound = self.bound, set()
        self.read(node)
        self.bound = bound

    def _name(self, node: ast.Name) -> None:
        self.tokens.append(node.id)
        (self.chains if type(node.ctx) is ast.Load else self.bound).add(node.id)

    def _attribute(self, node: ast.Attribute) -> None:
        names, owner = [node.attr], node.value
        while type(owner) is ast.Attribute:
            names.append(owner.attr)
            owner = owner.value
        read = names if type(node.ctx) is ast.Load else names[1:]
        self.attributes.update(read[:-1] if type(owner) is ast.Name else read)
        if type(owner) is ast.Name:
            self.first_attributes.update((owner.id, name) for name in read[-1:])
            self.tokens.append(chain := ".".join([owner.id, *reversed(names)]))
            self.chains.add(chain)
        else:
            self.tokens.append(".".join(["", *names]))
            self.read(owner)

    def _constant(self, node: ast.Constant) -> None:
        value = node.value
        self.tokens.append(hex(value) if type(value) is int else repr(value))
        if node is self._type_name:
            return
        if type(value) is str and len(value) <= _LONGEST_NAME and " " not in value:
            self.texts.add(text_mark(value.replace("\\", "/").rpartition("/")[2]))
            if "." in value or ":" in value:
                self.texts.add(text_mark("." + value.replace(":", ".").rpartition(".")[2]))
        if type(value) is str:  # `..name` stands anywhere in a dotted name, which may be mere prose
            self.texts.update(text_mark(f"..{name}") for name in _DOTTED.findall(value))
        elif type(value) is bytes and value.endswith(b"."):
            self.texts.update(text_mark(f"..{name.decode()}") for name in _IN_A_PICKLE.findall(value))
        if type(value) is str and "{" in value:
            self.attributes.update(_IN_A_FORMAT.findall(value))

    def _expression(self, node: ast.Expr) -> None:
        if not is_idle(node):
            call = node.value.value if type(node.value) is ast.Await else node.value
            self.acts += [call] if type(call) is ast.Call else []
            self._parts(node)

    def _call(self, node: ast.Call) -> None:
        self.calls.append(node)
        callee, first = node.func, node.args[0] if node.args else None
        name = callee.attr if type(callee) is ast.Attribute else callee.id if type(callee) is ast.Name else ""
        if name in ("get", "setdefault", "hasattr", "getattr"):
            self.guards.append(node)
        if first is not None and dotted(callee) in _SETTERS:
            self._change(first, node, "[]")
        elif name in CHANGING_METHODS and type(callee) is ast.Attribute:
            self._change(callee.value, node, "[]")
        elif name in _IMPORTERS and type(first) is ast.Constant and type(first.value) is str:
            self.imports.append(("", first.value, ""))
        elif dotted(callee) in _CASTS:
            self._type_name = first
        self._parts(node)

    def _change(self, target: ast.AST, value: ast.AST | None, suffix: str = "", is_scalar: bool = False) -> None:
        """With a `suffix` the target is changed in place, though not for other names of a number or a text."""
        if isinstance(target, ast.Tuple | ast.List):
            for part in target.elts:
                self._change(part, value)
        elif suffix and not is_scalar:
            self.changed.append((target, suffix, value))
        elif isinstance(target, ast.Attribute | ast.Subscript):
            self.changed.append((target.value, f".{target.attr}" if type(target) is ast.Attribute else "[]", value))
        if (suffix or type(target) is not ast.Name) and (holder := holder_of(target) or accessor_of(target)):
            self.changes.append((holder.removesuffix(suffix) + suffix, value))

    def _assign(self, node: ast.Assign) -> None:
        for target in node.targets:
            self._change(target, node.value)
            self.variables.bind(target, node.value)
            if type(target) is ast.Name and (holder := holder_of(node.value)):
                self.aliases[target.id] = holder
            elif type(target) is ast.Name and type(node.value) in COMPUTED:
                self.computed.add(target.id)
        self._parts(node)

    def _annotated(self, node: ast.AnnAssign) -> None:
        self._change(node.target, node.value)
        self.variables.bind(node.target, node.value) if node.value else None
        if self.evaluates_annotations or self.classes:
            self.read(node.annotation)
        self.read([node.target, node.value]) if node.value else self.read_apart(node.target)

    def _augmented(self, node: ast.AugAssign) -> None:
        self._change(node.target, node.value, "[]", isinstance(node.value, ast.Constant | ast.JoinedStr))
        self.chains.update(filter(None, [dotted(node.target)]))
        self.attributes.update([node.target.attr] if type(node.target) is ast.Attribute else [])
        self._parts(node)

    def _loop(self, node: ast.For | ast.AsyncFor) -> None:
        self.variables.bind(node.target, node.iter, 1)
        self._parts(node)

    def _entered(self, node: ast.withitem) -> None:
        """A context manager often gives itself, or what it was made with."""
        manager = node.context_expr
        for value in (manager, *(manager.args if type(manager) is ast.Call else ())):
            self.variables.bind(node.optional_vars, value)
        self._parts(node)

    def _named(self, node: ast.NamedExpr) -> None:
        self.variables.bind(node.target, node.value)
        self._parts(node)

    def _match(self, node: ast.Match) -> None:
        for case in node.cases:
            self.variables.bind(case.pattern, node.subject)
        self._parts(node)

    def _delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            self._change(target, None)
        self._parts(node)

    def _import(self, node: ast.Import) -> None:
        for alias in node.names:
            # `import a.b` loads a.b, and binds a.
            self.imports += [("", alias.name, "")] if "." in alias.name and not alias.asname else []
            module = alias.name if alias.asname else alias.name.partition(".")[0]
            self.imports.append((alias.asname or module, module, ""))
        self._parts(node)

    def _import_from(self, node: ast.ImportFrom) -> None:
        module = "." * node.level + (node.module or "")
        self.imports += [(alias.asname or alias.name, module, alias.name) for alias in node.names]
        self._parts(node)

    def _declaration(self, node: ast.Global | ast.Nonlocal) -> None:
        self.declared.update(dict.fromkeys(node.names, type(node)))
        self._parts(node)

    def _branch(self, node: ast.If | ast.IfExp | ast.Try) -> None:
        self.guards += node.body[:1] if isinstance(node, ast.Try) else [node.test]
        self._parts(node)

    def _either(self, node: ast.BoolOp) -> None:
        self.guards += node.values[:-1]
        self._parts(node)

    def _return(self, node: ast.Return) -> None:
        self.results += [node.value] if node.value else []
        self._parts(node)

    def _capture(self, node: Any) -> None:
        self.bound.update(filter(None, [getattr(node, "name", None) or getattr(node, "rest", None)]))
        self._parts(node)

    def _loop_in_expression(self, node: ast.comprehension) -> None:
        self.fleeting.update(part.id for part in ast.walk(node.target) if type(part) is ast.Name)
        self.variables.bind(node.target, node.iter, 1)
        self.read_apart(node.target)
        self.read([node.iter, node.ifs, node.is_async])

    def _lambda(self, node: ast.Lambda) -> None:
        self.fleeting.update(arg.arg for arg in node.args.args)
        self._parts(node)

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self.bound.add(node.name)
        self.read([type(node).__name__, node.name, node.decorator_list, node.args, node.returns])
        self._decorated(node)
        self._on_definition(node, self)

    def _class(self, node: ast.ClassDef) -> None:
        self.bound.add(node.name)
        self.bases += bases_of(node)
        self.read(["class", node.name, node.decorator_list, node.bases, node.keywords])
        self._decorated(node)
        self._on_definition(node, self)
        self.classes.append(node.name)
        self.read_apart(node.body)
        self.classes.pop()

    def _decorated(self, node: Definition) -> None:
        self.read(getattr(node, "type_params", []))
        self.calls += [ast.Call(decorator, [], []) for decorator in node.decorator_list]


_SPECIAL: dict[type, Callable[[Reading, Any], None]] = {
    ast.Name: Reading._name,
    ast.Attribute: Reading._attribute,
    ast.Constant: Reading._constant,
    ast.Expr: Reading._expression,
    ast.Pass: lambda reading, node: None,
    ast.Call: Reading._call,
    ast.Assign: Reading._assign,
    ast.AnnAssign: Reading._annotated,
    ast.AugAssign: Reading._augmented,
    ast.NamedExpr: Reading._named,
    ast.withitem: Reading._entered,
    ast.Match: Reading._match,
    ast.Delete: Reading._delete,
    ast.Import: Reading._import,
    ast.ImportFrom: Reading._import_from,
    ast.BoolOp: Reading._either,
    ast.Return: Reading._return,
    ast.comprehension: Reading._loop_in_expression,
    ast.Lambda: Reading._lambda,
    ast.ClassDef: Reading._class,
    **dict.fromkeys((ast.For, ast.AsyncFor), Reading._loop),
    **dict.fromkeys((ast.Global, ast.Nonlocal), Reading._declaration),
    **dict.fromkeys((ast.If, ast.IfExp, ast.Try), Reading._branch),
    **dict.fromkeys((ast.ExceptHandler, ast.MatchAs, ast.MatchStar, ast.MatchMapping), Reading._capture),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef), Reading._function),
}
