"""Rewrites a function for recording: in full, or as the quiet twin that replaces it once it has been sampled.

Each probe at a call site hands its value straight back, and the real call stays where it was. So the stack,
tracebacks and error messages are those of the original.
"""

from __future__ import annotations

import ast
import builtins
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from testcarve_runtime.branching import UNWATCHED, Branch, Brancher, branch_at, first_to_run
from testcarve_runtime.nodes import LOAD, Nodes, changed
from testcarve_runtime.outline import FunctionNode, Outline, Position, dotted
from testcarve_runtime.recorder.outside import CALLS_BACK, CONSUMES, kind_of
from testcarve_runtime.switches import ROOTS

_TEXT_METHODS = {
    "startswith", "endswith", "strip", "lstrip", "rstrip", "lower", "upper", "splitlines", "isdigit", "ljust", "rjust"
}  # fmt: skip
_BUILTINS = frozenset(vars(builtins))
_DATA = (ast.Assign, ast.AnnAssign, ast.Expr)
_TEXT_NODES = (ast.Constant, ast.JoinedStr)
_REFERENCES = (ast.Name, ast.Attribute)
_BLOCKS = {"body", "orelse", "finalbody", "handlers", "cases"}
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_MOST_METHOD_ARGUMENTS = 30  # CPython's STACK_USE_GUIDELINE


class Site(NamedTuple):
    """A place where the function may ask something of the outside."""

    root: int
    access: str
    member: str = ""
    kind: str = ""  # set where the imports alone show that it is an effect
    target: str = ""
    via: str = ""
    arguments: tuple[str, ...] = ()  # "", a keyword, "*" or "**" for each
    awaited: bool = False


class Quiet(NamedTuple):
    """What a twin still has to watch."""

    position: Position
    probed: Collection[Position]  # the functions that the full code has given a probe
    branches: Mapping[Branch, int]  # as the full code has numbered them
    roots: Collection[int]
    counts: bool
    sites: Sequence[tuple[Any, ...]]  # likewise


class Prober(Brancher):
    def __init__(self, outline: Outline, quiet: Quiet | None = None) -> None:
        """With `quiet`, the functions around and inside the twin only keep their places, and get no probes."""
        super().__init__(outline)
        self._quiet = quiet
        self._is_twin = False
        self._site_numbers: dict[int, Iterator[int]] = {}  # of a twin, by root
        self._ends_at_return = True
        self._root: int | None = None  # the root whose watched arm is being written
        self._sites_written = 0
        self._asserted: ast.expr | None = None
        self._rewritten: dict[ast.expr, ast.expr] = {}

    def module(self) -> ast.Module:
        """Only its functions and classes are ever used, so its tables need not be compiled."""
        tree, intricate = self.outline.tree, self.outline.intricate
        return changed(tree, body=self.block([s for s in tree.body if s in intricate or type(s) not in _DATA]))

    def function(self, node: FunctionNode) -> Any:
        position = node.lineno, node.col_offset
        if self._quiet and position not in self._quiet.probed:
            return node
        facts = self.outline.functions[position].facts
        facts.update(sites=[], roots=0)
        outer = self._is_twin, self._root, self._sites_written, self._ends_at_return
        self._is_twin, self._root = self._quiet is not None and self._quiet.position == position, None
        self._ends_at_return = not self._quiet and (
            type(node) is ast.Lambda or not _returns_before_clean_up(node, False)
        )
        try:
            return super().function(node)
        finally:
            self._is_twin, self._root, self._sites_written, self._ends_at_return = outer

    def number(self, node: Any, outcome: str, label: Any = None) -> int:
        if self._quiet is None:
            return super().number(node, outcome, label)
        return self._quiet.branches.get(branch_at(node, outcome, label), UNWATCHED) if self._is_twin else UNWATCHED

    def statement(self, node: Any) -> Any:
        return node if node in self.outline.passed_over else super().statement(node)

    # Entry and exit.

    def wrap_body(self, body: list[ast.stmt], at: Nodes) -> list[ast.stmt]:
        """Falling off the end must stay one straight run of code with no line. The compiler then copies it to each
        place that leads there, and coverage.py sees the exits that the original has."""
        nowhere = self.nodes(None)
        end, again = ast.Return(None, **nowhere.at), ast.Raise(**nowhere.at)
        if self._quiet:
            handler = ast.ExceptHandler(
                nowhere.member("errors"), None, [guarded(nowhere, "raised"), again], **nowhere.at
            )
            count = [_ignoring_overflow(at, _step(at))] if self._quiet.counts else []
            return [*count, ast.Try([*body, end], [handler], [], [], **at.at)]
        if self._ends_at_return:
            handler = ast.ExceptHandler(None, None, [guarded(nowhere, "leave"), again], **nowhere.at)
            body = _ended(body, [nowhere.do(nowhere.call("finish", None)), end])
            return [guarded(at, "enter"), ast.Try(body, [handler], [], [], **at.at)]
        falls_off = not isinstance(body[-1], ast.Return | ast.Raise)
        leave = nowhere.do(nowhere.call("leave")) if falls_off else guarded(nowhere, "leave")
        return [guarded(at, "enter"), ast.Try([*body, end], [], [], [leave], **at.at)]

    def wrap_lambda(self, body: ast.expr, at: Nodes) -> ast.expr:
        if self._quiet and self._quiet.counts:
            return at.either(at.both(_tick(at), at.call("refill")), body)
        if self._quiet:  # code is known by its probe, and this is the cheapest use of it that the compiler keeps
            is_lost = ast.Compare(at.probe(), [ast.Is()], [at.constant(None)], **at.at)
            return at.choice(is_lost, at.constant(None), body)
        return at.call("finish", at.either(at.call("enter"), body))

    def block(self, body: list[ast.stmt]) -> list[ast.stmt]:
        rewritten = []
        for node in body:
            self._asserted = node.test if type(node) is ast.Assert else None
            node = self.statement(node)
            if type(node) is ast.Return and not self._quiet:
                if node.value:
                    probe = "finish" if self._ends_at_return else "back"
                    node = changed(node, value=self.nodes(node.value).call(probe, node.value))
                elif self._ends_at_return:
                    at = self.nodes(node)
                    rewritten.append(at.do(at.call("finish", None)))
            elif type(node) is ast.While and isinstance(node.test, ast.IfExp) and not node.orelse:
                node = changed(node, orelse=[ast.Pass(**self.nodes(node).at)])  # or the way out has no line
            rewritten.append(node)
        return rewritten

    def handler(self, node: ast.ExceptHandler) -> ast.ExceptHandler:
        rewritten = super().handler(node)
        if self.facts is not None:
            at = self.nodes(first_to_run(node.body, node))
            rewritten.body.insert(0, at.when(at.member("pending"), at.call("caught")))
        return rewritten

    # Roots: each is written twice, watched and bare, with a switch between them.

    def root(self, node: ast.expr, test: bool = False) -> ast.expr:
        return self._twice(node, lambda: Brancher.root(self, node, test), test or node is self._asserted)

    def _twice(self, node: ast.expr, rewrite: Callable[[], ast.expr], test: bool = False) -> ast.expr:
        if self.facts is None:
            return rewrite()
        if node not in self._rewritten:
            outer = self._root, self._sites_written
            number = self.facts["roots"]
            self.facts["roots"] += 1
            self._root, self._sites_written = number if self._watches(number) else None, 0
            result = rewrite()
            if self._sites_written:
                self._root = None
                bare, at = rewrite(), self.nodes(node)
                switch = at.switch(ROOTS[number])
                result = result if test or isinstance(result, ast.Call) else at.joined(result)
                result = at.choice(switch, result, bare)
            self._root, self._sites_written = outer
            self._rewritten[node] = result
        return self._rewritten[node]

    def _watches(self, root: int) -> bool:
        return self._quiet is None or (self._is_twin and root in self._quiet.roots)

    def _site(self, access: str, **details: Any) -> int:
        root = self._root
        assert self.facts is not None and root is not None
        self._sites_written += 1
        if self._quiet:
            numbers = (number for number, site in enumerate(self._quiet.sites) if site[0] == root)
            return next(self._site_numbers.setdefault(root, numbers))
        self.facts["sites"].append(tuple(Site(root, access, **details)))
        return len(self.facts["sites"]) - 1

    def iterated(self, loop: ast.For | ast.AsyncFor | ast.comprehension) -> ast.expr:
        def rewrite() -> ast.expr:
            source: ast.expr = self.expression(loop.iter)
            is_async = isinstance(loop, ast.AsyncFor) or getattr(loop, "is_async", False)
            if self._root is None or is_async or not isinstance(loop.iter, (*_REFERENCES, ast.Call)):
                return source
            return self.nodes(loop.iter).at_site("iterate", self._site("iterate"), source)

        return self._twice(loop.iter, rewrite)

    def with_statement(self, node: ast.With | ast.AsyncWith) -> ast.stmt:
        if self.facts is None:
            return super().with_statement(node)
        entered: list[ast.stmt] = []

        def rewrite(item: ast.withitem) -> ast.expr:
            manager: ast.expr = self.expression(item.context_expr)
            if self._root is None:
                return manager
            site = self._site("enter", awaited=isinstance(node, ast.AsyncWith))
            at = self.nodes(first_to_run(node.body, node))
            name = getattr(item.optional_vars, "id", None)
            value = name and ast.Name(name, ast.Load(), **at.at)
            entered.append(at.when(at.member("pending"), at.call("done", site, value)))
            return self.nodes(manager).at_site("owner", site, manager)

        items = [
            changed(item, context_expr=self._twice(item.context_expr, lambda item=item: rewrite(item)))  # type: ignore[misc]
            for item in node.items
        ]
        return changed(node, items=items, body=entered + self.block(node.body))

    # Sites.

    def expression(self, node: Any) -> Any:
        kind = type(node)
        if kind is ast.Name or kind is ast.Constant or (self._root is None and node not in self.outline.intricate):
            return node
        if self.facts is None:
            return super().expression(node)
        if kind in (ast.Yield, ast.YieldFrom) and not self._quiet:
            at = self.nodes(node)
            value = node.value and self.expression(node.value)
            if kind is ast.YieldFrom:
                return changed(node, value=at.call("delegates", value))
            return at.call("sent", changed(node, value=at.call("yielded", value)))
        if self._root is not None:
            if kind is ast.Call:
                return self._call(node, None)
            if kind is ast.Await and isinstance(node.value, ast.Call):
                return self._call(node.value, node)
            if kind in (ast.Attribute, ast.Subscript) and isinstance(node.ctx, ast.Load):
                return self._read(node)
        return super().expression(node)

    def _imported(self, node: ast.expr) -> str | None:
        assert self.facts is not None
        start = node
        while type(start) is ast.Attribute:
            start = start.value
        first = start.id if type(start) is ast.Name else ""
        if first not in self.outline.imports and first not in _BUILTINS:
            return None
        if any(name == first for name, _, _ in self.facts["parameters"]):
            return None
        if first in _BUILTINS and first not in self.outline.imports and first not in self.outline.definitions:
            return f"builtins.{first}" if isinstance(node, ast.Name) else None
        return self.outline.resolve(node)

    def _read(self, node: ast.Attribute | ast.Subscript) -> ast.expr:
        if imported := self._imported(node):
            return self.nodes(node).at_site("arguments", self._site("get"), node) if imported == "sys.argv" else node
        if isinstance(node, ast.Attribute):
            if type(node.value) is ast.Name and node.value.id in ("self", "cls"):
                return node
            at = self.nodes(node)
            owner, site = self.expression(node.value), self._site("get", member=node.attr)
            return at.at_site("done", site, changed(node, value=at.at_site("owner", site, owner)))
        if not isinstance(node.slice, ast.Constant):
            return self.parts(node)  # type: ignore[no-any-return]
        at = self.nodes(node)
        owner, site = self.expression(node.value), self._site("index", arguments=("",))
        key = at.at_site("argument", site, node.slice)
        return at.at_site("done", site, changed(node, value=at.at_site("owner", site, owner), slice=key))

    def _call(self, node: ast.Call, awaiting: ast.Await | None) -> ast.expr:
        at, callee = self.nodes(node), node.func
        name = getattr(callee, "attr", None) or getattr(callee, "id", "")
        imported = self._imported(callee)
        kind = imported and kind_of(imported)
        details: dict[str, Any] = {
            "arguments": (
                *["*" if type(arg) is ast.Starred else "" for arg in node.args],
                *[keyword.arg or "**" for keyword in node.keywords],
            ),
            "awaited": awaiting is not None,
        }
        if imported:
            written = dotted(callee) or ""
            first = written.partition(".")[0]
            via = written if first in self.outline.own_names else ""
            if kind == "timer" and imported == f"time.{name}" and written == f"{first}.{name}":
                # Others read these clocks too, so only this module's view of them may be patched.
                via, details["member"] = (first, name) if first in self.outline.top_names else ("", "")
            details.update(target=imported, via=via, kind=kind or "")
            watched = bool(kind) or imported.partition(".")[0] not in sys.stdlib_module_names
        elif isinstance(callee, ast.Attribute):
            watched = name not in _TEXT_METHODS and not isinstance(callee.value, _TEXT_NODES)
            details.update(member=name)
        else:
            watched = name not in self.outline.definitions

        is_method = isinstance(callee, ast.Attribute) and not imported
        head = callee if imported else self.expression(callee.value if is_method else callee)  # type: ignore[attr-defined]
        site = self._site("call", **details) if watched else None
        if is_method:
            head = changed(callee, value=head if site is None else at.at_site("owner", site, head))

        def passed(argument: ast.expr) -> ast.expr:
            value: ast.expr = self.expression(argument)
            if site is not None:
                value = at.at_site("argument", site, value)
            if name in CALLS_BACK and type(argument) in _REFERENCES:
                value = at.at_site("lend", self._site("call"), value)
            if name in CONSUMES and type(argument) in _REFERENCES:
                value = at.at_site("consume", self._site("iterate"), value)
            return value

        args = [changed(a, value=passed(a.value)) if type(a) is ast.Starred else passed(a) for a in node.args]
        keywords = [changed(keyword, value=passed(keyword.value)) for keyword in node.keywords]
        head = head if site is None else at.at_site("callee", site, head)
        place = {} if site is None else self._as_method_call(node)
        call: ast.expr = changed(node, func=head, args=args, keywords=keywords, **place)
        if awaiting:
            call, at = changed(awaiting, value=call), self.nodes(awaiting)
        return call if site is None else at.at_site("done", site, call)

    def _as_method_call(self, node: ast.Call) -> dict[str, Any]:
        """The compiler reports a method call on the line of the method's name, but no longer sees that it is one."""
        callee = node.func
        if not isinstance(callee, ast.Attribute) or callee.end_lineno == node.lineno:
            return {}
        if any(isinstance(arg, ast.Starred) for arg in node.args) or any(not each.arg for each in node.keywords):
            return {}
        if sys.version_info < (3, 11):
            return {} if node.keywords else {"lineno": callee.end_lineno}
        is_module = isinstance(callee.value, ast.Name) and callee.value.id in self.outline.top_names
        if is_module or len(node.args) + len(node.keywords) + bool(node.keywords) >= _MOST_METHOD_ARGUMENTS:
            return {}
        return {"lineno": callee.end_lineno, "col_offset": (callee.end_col_offset or 0) - len(callee.attr)}


def _ended(body: list[ast.stmt], ending: list[ast.stmt]) -> list[ast.stmt]:
    """The ways out of a final handler or case meet in code with no line, so each of those gets its own ending."""
    last = body[-1]
    if isinstance(last, ast.Return | ast.Raise):
        return body
    if isinstance(last, ast.If):
        last = changed(last, body=_ended(last.body, ending), orelse=last.orelse and _ended(last.orelse, ending))
    elif isinstance(last, ast.Try) and not last.finalbody:
        last = changed(last, handlers=[changed(each, body=_ended(each.body, ending)) for each in last.handlers])
    elif isinstance(last, ast.Match):
        last = changed(last, cases=[changed(each, body=_ended(each.body, ending)) for each in last.cases])
    return [*body[:-1], last, *ending]


def _returns_before_clean_up(node: Any, is_covered: bool) -> bool:
    """Whether the function has a `return` after which a `finally` or an `__exit__` of its own still runs."""
    if type(node) is ast.Return:
        return is_covered
    for name in _BLOCKS.intersection(node._fields):
        is_covered = is_covered or type(node) in (ast.With, ast.AsyncWith) or bool(getattr(node, "finalbody", None))
        for inner in getattr(node, name):
            if type(inner) not in _SCOPES and _returns_before_clean_up(inner, is_covered):
                return True
    return False


def _step(at: Nodes) -> ast.stmt:
    target = ast.Attribute(at.probe(), "step", ast.Store(), **at.at)
    return ast.Assign([target], ast.Attribute(at.member("step"), "next", LOAD, **at.at), **at.at)


def _tick(at: Nodes) -> ast.expr:
    """Counts a call by taking one item from an iterator, without calling anything. True when none is left."""
    return ast.Compare(at.constant(None), [ast.NotIn()], [at.member("tick")], **at.at)


def guarded(at: Nodes, probe: str) -> ast.stmt:
    return _ignoring_overflow(at, at.do(at.call(probe)))


def _ignoring_overflow(at: Nodes, probe: ast.stmt) -> ast.stmt:
    """At the recursion limit even calling a probe fails, and that must not replace the program's own error."""
    ignore = ast.ExceptHandler(at.member("overflow"), None, [ast.Pass(**at.at)], **at.at)
    return ast.Try([probe], [ignore], [], [], **at.at)
